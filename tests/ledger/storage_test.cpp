#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "ledger/copy.h"
#include "ledger/prune.h"
#include "ledger/record.h"
#include "ledger/rows.h"
#include "ledger/schema.h"
#include "ledger/support.h"

namespace squall::ledger {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::string bytes_of(const std::string& file) {
  return read_file(file, limits::stored_result_bytes);
}

// Runs the action in a process of its own, which exits with 0 unless it throws.
pid_t spawn(const std::function<void()>& action) {
  if (const auto child = fork()) return child;
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

int finish(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

struct Project {
  explicit Project(std::string_view engine)
      : location(engine == "postgres" ? fresh_postgres() : file) {}

  std::vector<std::string> ids() const {
    std::vector<std::string> all;
    ledger.each_run([&](const judge::RunResult& run) { all.push_back(run.run); });
    return all;
  }
  Record record(Duration max_wait = 100s) const {
    return Record(plan, location, [] { return day("2027-01-01"); }, max_wait);
  }
  std::unique_ptr<Database> database() const { return open_database(location, 60s); }

  TempFolder folder;
  plan::Plan plan{.folder = folder.path(), .experiments = {{.name = "down", .fingerprint = "f1"}}};
  std::string file = default_ledger(plan.state_folder());
  std::string location;
  std::string accepted = acceptance_path(folder.path());
  Ledger ledger{plan.state_folder(), location};
};

struct Stored : testing::TestWithParam<std::string>, Project {
  Stored() : Project(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(Engines, Stored, testing::Values("sqlite", "postgres"),
                         [](const auto& engine) { return engine.param; });

struct OnDisk : testing::Test, Project {
  OnDisk() : Project("sqlite") {}
};

TEST_P(Stored, ReadingMakesNothing) {
  EXPECT_THAT(ids(), IsEmpty());
  EXPECT_EQ(record().rerun(plan.experiments[0]), std::nullopt);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  if (is_postgres(location)) {
    EXPECT_EQ(database()->version(ledger_schema), 0);
  }
}

TEST_P(Stored, RunsAndAcceptancesComeBackWholeOnceAndInOrder) {
  ledger.add(run_of("b"), {acceptance_of("down")});
  ledger.add(run_of("a"), {acceptance_of("down")});
  ledger.add(run_of("b"));
  ledger.add(acceptance_of("down", "renewed"));
  EXPECT_THAT(ids(), ElementsAre("b", "a"));
  EXPECT_EQ(to_json(ledger.run("a").value()), to_json(run_of("a")));
  EXPECT_FALSE(ledger.run("c"));
  EXPECT_EQ(ledger.outcomes().at(1).seed, UINT64_MAX);
  EXPECT_THAT(ledger.acceptances(),
              ElementsAre(acceptance_of("down"), acceptance_of("down", "renewed")));
}

TEST_F(OnDisk, TheLedgerIsKeptOutOfGit) {
  Ledger(plan.state_folder(), "").add(run_of("a"));
  EXPECT_THAT(ids(), ElementsAre("a"));
  EXPECT_EQ(bytes_of(plan.state_folder() + "/.gitignore"), "*\n");
}

TEST_P(Stored, TextThatIsNotUtf8DoesNotKeepARunOut) {
  using namespace std::string_literals;
  auto run = run_of("a");
  run.by = run.commit = run.history = run.experiments[0].reason = "caf\xe9"s;
  run.experiments[0].question = "nul \0 ☃"s;
  ledger.add(run);
  EXPECT_EQ(to_json(ledger.run("a").value()), to_json(run));
  EXPECT_FALSE(ledger.run("a\0\xe9"s));
}

TEST_P(Stored, EachSchemaHasItsOwnVersion) {
  ledger.add(run_of("a"));
  const auto connection = database();
  Migrations mine{{"CREATE TABLE mine (a TEXT)"}};
  migrate(*connection, "mine", mine);
  mine.push_back({"INSERT INTO mine VALUES ('once')", "not SQL"});
  EXPECT_THROW(migrate(*connection, "mine", mine), Error);
  EXPECT_EQ(connection->version("mine"), 1);
  mine.back().pop_back();
  migrate(*connection, "mine", mine);
  migrate(*connection, "mine", mine);
  EXPECT_THAT(connection->query("SELECT a, NULL FROM mine"), ElementsAre(ElementsAre("once", "")));
  EXPECT_EQ(connection->version("mine"), 2);
  EXPECT_EQ(connection->version("other"), 0);
  EXPECT_EQ(connection->version(ledger_schema), std::ssize(migrations()));
}

std::vector<Database::Row> every_row(Database& database) {
  std::vector<Database::Row> all;
  for (const std::string table : {"runs", "outcomes", "acceptances"})
    std::ranges::move(database.query("SELECT * FROM " + table + " ORDER BY ordinal"),
                      std::back_inserter(all));
  return all;
}

TEST_P(Stored, ACopyOfSeveralPagesIsWholeAndCanBeRepeated) {
  Project old("sqlite");
  old.ledger.add(run_of("first"), {acceptance_of("down")});
  const auto from = old.database();
  from->query("UPDATE acceptances SET recorded = '2020-01-01T00:00:00Z'");
  from->transact([&] {
    for (int i = 0; i < 520; ++i) {
      const auto id = std::to_string(i);
      append_run(*from, {id, "2027", "by", "commit", "1", "history", "{}"},
                 {{id, "b", "f", "hung", "open", "{}"}, {id, "a", "f", "lost", "open", "{}"}});
    }
  });
  make_state_folder(plan.state_folder());
  const auto to = database();
  const auto first = copy_ledger(*from, *to);
  EXPECT_THAT(first, testing::FieldsAre(521, 1, 0));
  EXPECT_TRUE(every_row(*to) == every_row(*from));

  old.ledger.add(run_of("later"));
  EXPECT_THAT(copy_ledger(*from, *to), testing::FieldsAre(1, 0, 522));
  EXPECT_TRUE(every_row(*to) == every_row(*from));
}

TEST_P(Stored, ACopiedRunTakesItsPlaceInTime) {
  const Project old("sqlite");
  auto failure = run_of("failure");
  failure.started = "2026-01-01T00:00:00Z";
  Ledger(old.plan.state_folder(), "").add(failure);
  make_state_folder(plan.state_folder());
  auto pass = run_of("pass", Verdict::recovered);
  pass.commit = "def";
  ledger.add(pass);
  copy_ledger(*old.database(), *database());
  EXPECT_THAT(ids(), ElementsAre("failure", "pass"));
  const auto standing = statuses(plan, location, day("2027-01-01")).experiments.at(0);
  EXPECT_EQ(standing.status, Status::fixed);
  EXPECT_EQ(standing.last.value().fixes.value().run, "failure");
}

TEST_P(Stored, OnlyAnUnfinishedRunIsReplacedAndOnlyByALaterState) {
  make_state_folder(plan.state_folder());
  auto early = run_of("a");
  early.unfinished = true;
  auto whole = run_of("a", Verdict::recovered);
  ledger.add(early);
  ledger.add(run_of("b"));
  const Project copy("sqlite");
  make_state_folder(copy.plan.state_folder());
  copy_ledger(*database(), *copy.database());

  ledger.add(whole);
  ledger.add(early);
  ledger.add(run_of("a"));
  EXPECT_EQ(to_json(ledger.run("a").value()), to_json(whole));
  EXPECT_THAT(ledger.outcomes(), SizeIs(2));
  EXPECT_EQ(copy_ledger(*database(), *copy.database()).runs, 1);
  EXPECT_EQ(to_json(copy.ledger.run("a").value()), to_json(whole));
}

TEST_F(OnDisk, AFileThatIsNoLedgerIsLeftAlone) {
  make_state_folder(plan.state_folder());
  database()->query("CREATE TABLE customers (name TEXT)");
  for (const auto& bytes : {bytes_of(file), std::string("\n")}) {
    write_file(file, bytes);
    EXPECT_THAT(message_of<RunError>([&] { ledger.add(run_of("a")); }), HasSubstr("not a ledger"));
    EXPECT_EQ(bytes_of(file), bytes);
  }
}

TEST_P(Stored, AHistorysPathIsKeptRelativeToTheProject) {
  auto run = run_of("a");
  run.history = plan.state_folder() + "/histories/a.jsonl";
  record().store(run);
  EXPECT_EQ(ledger.run("a").value().history, ".squall/histories/a.jsonl");
}

TEST_P(Stored, WritersThatAllStartOnNoLedgerLoseNothing) {
  std::vector<pid_t> writers;
  writers.reserve(6);
  for (int writer = 0; writer < 6; ++writer)
    writers.push_back(spawn([&] {
      for (int i = 0; i < 5; ++i) ledger.add(run_of(std::to_string(writer * 10 + i)));
    }));
  for (const auto writer : writers) EXPECT_EQ(finish(writer), 0);
  EXPECT_THAT(ids(), SizeIs(30));
  EXPECT_THAT(ledger.outcomes(), SizeIs(30));
}

TEST_F(OnDisk, AKillInMidWriteLeavesWhatWasThere) {
  ledger.add(run_of("first"));
  const auto before = bytes_of(file);
  // The signal for a file grown too large is turned into a kill, inside SQLite's own write.
  const auto writer = spawn([&] {
    std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
    const rlimit most{limits::mib, limits::mib};
    setrlimit(RLIMIT_FSIZE, &most);
    ledger.add(run_of("killed", Verdict::hung, 3 * limits::mib));
  });
  ASSERT_EQ(WTERMSIG(finish(writer)), SIGKILL);
  ASSERT_TRUE(bytes_of(file) != before);

  ledger.add(run_of("next"));
  EXPECT_THAT(ids(), ElementsAre("first", "next"));
  EXPECT_THAT(ledger.outcomes(), SizeIs(2));
  EXPECT_THAT(database()->query("PRAGMA integrity_check"), ElementsAre(ElementsAre("ok")));
}

TEST_F(OnDisk, AWriteThatFindsNoRoomSaysSoAndSpoilsNothing) {
  ledger.add(run_of("first"));
  const auto writer = spawn([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit most{64 * limits::kib, 64 * limits::kib};
    setrlimit(RLIMIT_FSIZE, &most);
    const auto message =
        message_of<RunError>([&] { ledger.add(run_of("big", Verdict::hung, limits::mib)); });
    if (!glob_matches("cannot use the ledger *not on record.", message)) throw RunError(message);
  });
  EXPECT_EQ(finish(writer), 0);
  EXPECT_THAT(ids(), ElementsAre("first"));
  EXPECT_TRUE(fs::is_empty(plan.state_folder() + "/pending"));
}

TEST_P(Stored, ANewerLedgerIsRefusedUntouched) {
  ledger.add(run_of("first"));
  database()->set_version(ledger_schema, 99);
  const auto before = every_row(*database());
  EXPECT_THAT(message_of<UsageError>([&] { record(); }), HasSubstr("newer release"));
  EXPECT_THAT(message_of<RunError>([&] { ledger.add(run_of("next")); }),
              HasSubstr("newer release"));
  EXPECT_THAT(message_of<UsageError>([&] { ledger.add(acceptance_of("down")); }),
              HasSubstr("newer release"));
  EXPECT_TRUE(every_row(*database()) == before);
  EXPECT_EQ(database()->version(ledger_schema), 99);
}

TEST_F(OnDisk, AFileThatIsNoLedgerIsRefusedUntouched) {
  write_file(file, std::string(5000, 'x'));
  EXPECT_THAT(message_of<UsageError>([&] { record(); }), HasSubstr("move it aside"));
  EXPECT_EQ(bytes_of(file), std::string(5000, 'x'));
}

TEST_P(Stored, ARunThatMeetsALockedLedgerWaitsBesideIt) {
  auto first = run_of("first", Verdict::recovered);
  first.started = "2020-01-01T00:00:00Z";
  ledger.add(first);
  database()->transact([&] {
    // Connecting takes time, and the server's refusal must come before the client gives up.
    auto locked_out = record(is_postgres(location) ? 5s : 50ms);
    auto run = run_of("second");
    locked_out.settle(run.experiments[0], run);
    // A writer keeps readers out of SQLite only.
    if (!is_postgres(location)) {
      EXPECT_THAT(run.experiments[0].notes, Contains(HasSubstr("may be out of date")));
    }
    EXPECT_THAT(message_of<RunError>([&] { locked_out.store(run); }),
                AllOf(HasSubstr("is locked"), HasSubstr("is safe in")));
  });
  EXPECT_EQ(statuses(plan, location, day("2027-01-01")).experiments.at(0).status, Status::open);
  EXPECT_TRUE(ledger.run("second"));

  auto third = run_of("third");
  record().settle(third.experiments[0], third);
  ledger.add(third);
  EXPECT_TRUE(fs::is_empty(plan.state_folder() + "/pending"));
  EXPECT_THAT(ids(), ElementsAre("first", "second", "third"));
}

TEST_P(Stored, ALongLivedRecordSeesLaterRunsAndAcceptances) {
  auto gateway = record();
  ledger.add(run_of("elsewhere"));
  EXPECT_EQ(gateway.rerun(plan.experiments[0]), (Rerun{UINT64_MAX, 1}));
  save_acceptance(accepted, acceptance_of("down"));
  auto result = run_of("here").experiments[0];
  gateway.settle(result, run_of("now"));
  EXPECT_EQ(result.status, Status::accepted);

  write_file(accepted, "<<<<<<< HEAD\n");
  result = run_of("later").experiments[0];
  gateway.settle(result, run_of("now"));
  EXPECT_EQ(result.status, Status::accepted);
  EXPECT_THAT(result.notes, Contains(HasSubstr("squall.accepted.yaml:1")));
  EXPECT_THROW(record(), UsageError);
}

TEST_P(Stored, JudgingAgainGivesTheRunsOwnStatus) {
  auto failing = run_of("failing");
  failing.commit = "an earlier one";
  ledger.add(failing);
  auto fixing = run_of("fixing", Verdict::recovered);
  record().settle(fixing.experiments[0], fixing);
  record().store(fixing);
  save_acceptance(accepted, acceptance_of("down"));

  const auto recalled = [&](judge::RunResult run) {
    record().recall(run);
    return run;
  };
  EXPECT_EQ(fixing.experiments[0].status, Status::fixed);
  EXPECT_EQ(to_json(recalled(run_of("fixing", Verdict::recovered))), to_json(fixing));
  EXPECT_EQ(recalled(run_of("failing")).experiments[0].status, Status::open);
  EXPECT_EQ(recalled(run_of("unknown")).experiments[0].status, Status::accepted);
  EXPECT_EQ(recalled(run_of("failing", Verdict::recovered)).experiments[0].status, Status::passed);
}

TEST_P(Stored, PruningTakesOldHistoriesOnly) {
  ledger.add(run_of("old"));
  const auto histories = plan.state_folder() + "/histories/";
  const auto cutoff = std::chrono::system_clock::now() - 24h;
  EXPECT_EQ(prune_histories(plan.state_folder(), cutoff).histories, 0);
  for (const auto* name : {"old.jsonl", "new.jsonl", "notes.txt"})
    write_file(histories + name, "{}\n");
  for (const auto* name : {"old.jsonl", "notes.txt"})
    fs::last_write_time(histories + name, fs::file_time_type::clock::now() - 48h);
  const auto pruned = prune_histories(plan.state_folder(), cutoff);
  EXPECT_EQ(pruned.histories, 1);
  EXPECT_EQ(pruned.bytes, 3);
  EXPECT_FALSE(fs::exists(histories + "old.jsonl"));
  EXPECT_THAT(ids(), ElementsAre("old"));
}

TEST_F(OnDisk, AcceptancesMadeAtOnceAreAllKept) {
  std::vector<pid_t> writers;
  writers.reserve(8);
  for (int writer = 0; writer < 8; ++writer)
    writers.push_back(
        spawn([&] { save_acceptance(accepted, acceptance_of("e" + std::to_string(writer))); }));
  for (const auto writer : writers) EXPECT_EQ(finish(writer), 0);
  EXPECT_THAT(load_acceptances(accepted), SizeIs(8));
}

TEST_F(OnDisk, AWholeFileWriteKeepsLinksAndPermissions) {
  const auto real = folder.path() + "/deep/real";
  const auto link = folder.path() + "/link";
  write_file(real, "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("deep/real", link);
  write_file(link, "new");
  EXPECT_EQ(bytes_of(real), "new");
  EXPECT_EQ(fs::status(real).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(message_of<UsageError>([&] { read_file(real, 2); }), HasSubstr("limit of 2 bytes"));
  EXPECT_THAT(message_of<UsageError>([&] { check_writable(real + "/x"); }), HasSubstr("is a file"));
  EXPECT_THAT(message_of<UsageError>([&] { check_writable(folder.path()); }),
              HasSubstr("is a folder"));
  EXPECT_THAT(message_of<RunError>([&] { write_file("/dev/full", "x"); }),
              HasSubstr("disk is full"));
}

}  // namespace
}  // namespace squall::ledger

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "ledger/database.h"
#include "ledger/prune.h"
#include "ledger/record.h"
#include "ledger/support.h"

namespace squall::ledger {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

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

judge::RunResult run_of(const std::string& id, Verdict verdict = Verdict::hung,
                        std::size_t padding = 0) {
  const judge::ExperimentResult experiment{
      .name = "down",
      .question = "Does it hang?",
      .fingerprint = "f1",
      .verdict = verdict,
      .reason = std::string(padding, 'x'),
      .status = verdict == Verdict::hung ? Status::open : Status::passed,
      .expect = {Verdict::recovered},
      .seed = UINT64_MAX,
      .tasks = {{.verdict = verdict}}};
  return {.run = id,
          .seed = UINT64_MAX,
          .started = "2027-01-01T00:00:00Z",
          .by = "o'brien-team\"); DROP TABLE runs; --",
          .commit = "abc",
          .experiments = {experiment}};
}

Acceptance acceptance_of(const std::string& experiment, const std::string& reason = "known") {
  return {.experiment = experiment,
          .fingerprint = "f1",
          .by = "platform-team",
          .reason = reason,
          .until = day("2027-03-31"),
          .accepts = {{.verdict = Verdict::hung, .findings = {"retry-unbounded"}}},
          .rerun = Rerun{UINT64_MAX, 5}};
}

struct Stored : testing::Test {
  std::vector<std::string> ids() const {
    std::vector<std::string> all;
    for (const auto& run : ledger.runs()) all.push_back(run.run);
    return all;
  }
  Record record() const {
    return Record(plan, [] { return day("2027-01-01"); }, 50ms);
  }

  TempFolder folder;
  plan::Plan plan{.folder = folder.path(), .experiments = {{.name = "down", .fingerprint = "f1"}}};
  std::string file = plan.state_folder() + "/ledger.db";
  std::string accepted = acceptance_path(folder.path());
  Ledger ledger{plan.state_folder()};
};

TEST_F(Stored, ReadingMakesNothing) {
  EXPECT_THAT(ledger.runs(), IsEmpty());
  EXPECT_EQ(record().rerun(plan.experiments[0]), std::nullopt);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Stored, RunsAndAcceptancesComeBackWholeOnceAndInOrder) {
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
  EXPECT_EQ(bytes_of(plan.state_folder() + "/.gitignore"), "*\n");
}

TEST_F(Stored, AHistorysPathIsKeptRelativeToTheProject) {
  auto run = run_of("a");
  run.history = plan.state_folder() + "/histories/a.jsonl";
  record().store(run);
  EXPECT_EQ(record().stored("a").value().history, ".squall/histories/a.jsonl");
}

TEST_F(Stored, WritersThatAllStartOnNoLedgerLoseNothing) {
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

TEST_F(Stored, AKillInMidWriteLeavesWhatWasThere) {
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
  EXPECT_THAT(Database(file, 1s).query("PRAGMA integrity_check"), ElementsAre(ElementsAre("ok")));
}

TEST_F(Stored, AWriteThatFindsNoRoomSaysSoAndSpoilsNothing) {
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

TEST_F(Stored, ANewerLedgerIsRefusedUntouched) {
  ledger.add(run_of("first"));
  Database(file, 1s).set_version(99);
  const auto before = bytes_of(file);
  EXPECT_THAT(message_of<UsageError>([&] { record(); }), HasSubstr("newer release"));
  EXPECT_THAT(message_of<RunError>([&] { ledger.add(run_of("next")); }),
              HasSubstr("newer release"));
  EXPECT_THAT(message_of<UsageError>([&] { ledger.add(acceptance_of("down")); }),
              HasSubstr("newer release"));
  EXPECT_TRUE(bytes_of(file) == before);
}

TEST_F(Stored, AFileThatIsNoLedgerIsRefusedUntouched) {
  write_file(file, std::string(5000, 'x'));
  EXPECT_THAT(message_of<UsageError>([&] { record(); }), HasSubstr("move it aside"));
  EXPECT_EQ(bytes_of(file), std::string(5000, 'x'));
}

TEST_F(Stored, ARunThatMeetsALockedLedgerWaitsBesideIt) {
  ledger.add(run_of("first", Verdict::recovered));
  Database(file, 1s).transact([&] {
    auto locked_out = record();
    auto run = run_of("second");
    locked_out.settle(run.experiments[0]);
    EXPECT_THAT(run.experiments[0].notes, Contains(HasSubstr("may be out of date")));
    EXPECT_THAT(message_of<RunError>([&] { locked_out.store(run); }),
                AllOf(HasSubstr("is locked"), HasSubstr("is safe in")));
  });
  EXPECT_EQ(standings(plan, day("2027-01-01")).experiments.at(0).status, Status::open);
  EXPECT_TRUE(ledger.run("second"));

  ledger.add(run_of("third"));
  EXPECT_TRUE(fs::is_empty(plan.state_folder() + "/pending"));
  EXPECT_THAT(ids(), ElementsAre("first", "second", "third"));
}

TEST_F(Stored, ALongLivedRecordSeesLaterRunsAndAcceptances) {
  auto gateway = record();
  ledger.add(run_of("elsewhere"));
  EXPECT_EQ(gateway.rerun(plan.experiments[0]), (Rerun{UINT64_MAX, 1}));
  save_acceptance(accepted, acceptance_of("down"));
  auto result = run_of("here").experiments[0];
  gateway.settle(result);
  EXPECT_EQ(result.status, Status::accepted);

  write_file(accepted, "<<<<<<< HEAD\n");
  result = run_of("later").experiments[0];
  gateway.settle(result);
  EXPECT_EQ(result.status, Status::accepted);
  EXPECT_THAT(result.notes, Contains(HasSubstr("squall.accepted.yaml:1")));
  EXPECT_THROW(record(), UsageError);
}

TEST_F(Stored, JudgingAgainGivesTheRunsOwnStatus) {
  ledger.add(run_of("failing"));
  auto fixing = run_of("fixing", Verdict::recovered);
  record().settle(fixing.experiments[0]);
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

TEST_F(Stored, PruningTakesOldHistoriesOnly) {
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

TEST_F(Stored, AcceptancesMadeAtOnceAreAllKept) {
  std::vector<pid_t> writers;
  writers.reserve(8);
  for (int writer = 0; writer < 8; ++writer)
    writers.push_back(
        spawn([&] { save_acceptance(accepted, acceptance_of("e" + std::to_string(writer))); }));
  for (const auto writer : writers) EXPECT_EQ(finish(writer), 0);
  EXPECT_THAT(load_acceptances(accepted), SizeIs(8));
}

TEST_F(Stored, AWholeFileWriteKeepsLinksAndPermissions) {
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

const std::string typed_entry =
    "- experiment: down   # the big one\n"
    "  fingerprint: f1\n"
    "  # see the incident review\n"
    "  by: 'sre #1'\n"
    "  until: 2027-01-31\n"
    "  accepts: [{verdict: hung}]\n"
    "  reason: |\n"
    "    Two lines,\n"
    "    # and no comment.\n";
const std::string flow_entry =
    "{experiment: other, fingerprint: f1, by: a, reason: 'b } ]', until: 2027-01-31, "
    "accepts: [{verdict: lost}]}";

std::string edited(const std::string& text, const Acceptance& entry) {
  auto result = with_acceptance(text, "a.yaml", entry);
  EXPECT_THAT(parse_acceptances(result, "a.yaml"), Contains(entry));
  return result;
}

TEST(AcceptanceFile, AddingKeepsEveryByteWhateverTheLayout) {
  const auto indented = "    " + replace_all(typed_entry, "\n ", "\n     ");
  const std::vector<std::pair<std::string, std::string>> around_the_new_entry{
      {"", ""},
      {"# only a comment", ""},
      {"version: 1\n", ""},
      {"acceptances:   # none yet\n", "version: 1\n"},
      {"acceptances: [", "]  # none\n"},
      {"acceptances: [" + flow_entry, "]\n"},
      {"acceptances:\n- " + flow_entry, ""},
      {typed_entry, "\n# the end"},
      {"---\n# é\nacceptances:\n" + indented, "\nversion: 1\n...\n"},
      {"\xEF\xBB\xBF" + replace_all("# é\nacceptances:\n" + typed_entry, "\n", "\r\n"),
       "# end\r\n"}};
  for (const auto& [head, tail] : around_the_new_entry) {
    const auto result = edited(head + tail, acceptance_of("new"));
    EXPECT_THAT(result, AllOf(StartsWith(head), EndsWith(tail)));
    const bool mixed = contains(result, "\r\n") && contains(replace_all(result, "\r\n", ""), "\n");
    EXPECT_FALSE(mixed) << result;
  }
}

TEST(AcceptanceFile, RenewingReplacesOneEntryAndKeepsItsComments) {
  const std::string head = "# ours\nacceptances:\n# about down\n";
  const std::string tail = "\n# about other\n-   " + flow_entry + "   # last";
  const auto result = edited(head + typed_entry + tail, acceptance_of("down"));
  EXPECT_THAT(result, StartsWith(head + "# the big one\n# see the incident review\n- experiment"));
  EXPECT_THAT(result, EndsWith("[retry-unbounded]}\n" + tail));
  EXPECT_EQ(edited(result, acceptance_of("down")), result);
  EXPECT_THAT(edited("[ " + flow_entry + " ] # end", acceptance_of("other")),
              AllOf(StartsWith("[ {"), EndsWith("} ] # end")));
}

TEST(AcceptanceFile, TextStaysText) {
  for (const auto* text : {"no", "null", "1e3", "a: b # c", "\"'\\n", "*x &y !z", "${HOME}", "- a",
                           "one\n---\nuntil: 2099-01-01", "naïve ☃ 🌩"}) {
    auto entry = acceptance_of(text, text);
    entry.by = entry.fingerprint = text;
    entry.accepts[0].variant = text;
    EXPECT_THAT(parse_acceptances(edited(typed_entry, entry), "a.yaml"), SizeIs(2)) << text;
  }
}

TEST(AcceptanceFile, AnEditThatWouldDisturbAnotherEntryIsRefused) {
  const auto shared = replace_all(typed_entry, "by: ", "by: &team ") + "- " +
                      replace_all(flow_entry, "by: a", "by: *team ");
  EXPECT_THAT(message_of<UsageError>([&] { edited(shared, acceptance_of("down")); }),
              AllOf(HasSubstr("by hand"), HasSubstr("until: 2027-03-31")));
}

TEST(AcceptanceFile, MistakesAreReportedWithTheirPlace) {
  const auto error = [](const std::string& text) {
    return message_of<UsageError>([&] { parse_acceptances(text, "a.yaml"); });
  };
  const auto with = [&](const char* from, const char* to) {
    return error(replace_all(typed_entry, from, to));
  };
  EXPECT_THAT(with("2027-01-31", "01/02/2027"),
              AllOf(StartsWith("a.yaml:5:10"), HasSubstr("YYYY")));
  EXPECT_THAT(with("until", "untill"), HasSubstr("did you mean \"until\""));
  EXPECT_THAT(with("'sre #1'", "' '"), HasSubstr("\"by\" is empty"));
  EXPECT_THAT(with("hung", "hang"), HasSubstr("did you mean \"hung\""));
  EXPECT_THAT(with("{verdict: hung}", ""), HasSubstr("\"accepts\" is empty"));
  EXPECT_THAT(error(typed_entry + typed_entry), HasSubstr("the one on line 1"));
  EXPECT_THAT(error("version: 2\nwaivers: []\n"), HasSubstr("upgrade squall"));
}

}  // namespace
}  // namespace squall::ledger

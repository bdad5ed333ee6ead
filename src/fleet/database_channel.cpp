#include "fleet/database_channel.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/json_fields.h"
#include "base/limits.h"
#include "base/random.h"
#include "ledger/postgres.h"

namespace squall::fleet {
namespace {

// A notification wakes every connection to the database, so the leader polls for reports: often
// just after an order, which all answer at once, and seldom otherwise.
constexpr Duration between_fetches = 100ms;
constexpr Duration between_eager_fetches = 2ms;
constexpr Duration eager_for = 40ms;
constexpr Duration between_attempts = 500ms;

// Nothing here outlives an experiment, so a release that changes it uses new names.
constexpr std::array tables{
    "CREATE TABLE IF NOT EXISTS fleet1 (one BOOLEAN PRIMARY KEY, salt TEXT NOT NULL)",
    R"(CREATE TABLE IF NOT EXISTS fleet1_replicas (
         id TEXT PRIMARY KEY, label TEXT NOT NULL, terms TEXT NOT NULL, seen TIMESTAMPTZ NOT NULL))",
    R"(CREATE UNLOGGED TABLE IF NOT EXISTS fleet1_reports (
         id BIGSERIAL, run TEXT NOT NULL, body TEXT NOT NULL,
         sent TIMESTAMPTZ NOT NULL DEFAULT now()))"};

std::string channel_of(const std::string& salt) { return "squall1_" + digest(salt, 16); }

// Returns the fleet's salt.
std::string prepare(ledger::Postgres& database) {
  if (database.query("SELECT to_regclass('fleet1_reports') IS NULL").at(0).at(0) == "t")
    database.transact([&] {
      for (const auto* table : tables) database.query(table);
      database.query("INSERT INTO fleet1 VALUES (true, $1) ON CONFLICT DO NOTHING",
                     {random_hex(32)});
    });
  // A crash of the database ends every experiment, so nothing here need wait for the disk.
  database.query("SET synchronous_commit = off");
  auto salt = database.query("SELECT salt FROM fleet1").at(0).at(0);
  database.query("LISTEN " + channel_of(salt));
  return salt;
}

ReplicaList read_replicas(ledger::Postgres& database) {
  const auto gone = std::to_string(limits::fleet_forgets.count()) + " s";
  database.query("DELETE FROM fleet1_replicas WHERE seen < now() - $1::interval", {gone});
  database.query("DELETE FROM fleet1_reports WHERE sent < now() - interval '10 min'");
  ReplicaList listed;
  for (const auto& row :
       database.query("SELECT id, label, terms, (extract(epoch FROM now() - seen) * 1000)::bigint "
                      "FROM fleet1_replicas ORDER BY label"))
    listed.entries.push_back(
        {{row.at(0), row.at(1)}, row.at(2), parse_number<int>(row.at(3)).value_or(0) * 1ms});
  return listed;
}

std::vector<MemberMessage> take_reports(ledger::Postgres& database,
                                        const std::set<std::string>& runs) {
  std::vector<MemberMessage> reports;
  if (runs.empty()) return reports;
  for (const auto& row :
       database.query("WITH taken AS (DELETE FROM fleet1_reports WHERE run IN "
                      "(SELECT json_array_elements_text($1::json)) RETURNING id, body) "
                      "SELECT body FROM taken ORDER BY id",
                      {json::to_text(std::vector(runs.begin(), runs.end()))}))
    reports.push_back(report_from(row.at(0)));
  return reports;
}

}  // namespace

DatabaseChannel::DatabaseChannel(std::string url, Replica self, Hooks hooks)
    : url_(std::move(url)),
      self_(std::move(self)),
      hooks_(std::move(hooks)),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      thread_([this] { run(); }) {}

DatabaseChannel::~DatabaseChannel() {
  change([](Outbox& outbox) { outbox.stopping = true; });
  thread_.join();
}

void DatabaseChannel::change(const std::function<void(Outbox&)>& how) {
  const std::lock_guard lock(mutex_);
  how(outbox_);
  eventfd_write(wake_.get(), 1);
}

void DatabaseChannel::offer(std::string terms) {
  change([&](Outbox& outbox) { outbox.terms = std::move(terms); });
}

void DatabaseChannel::lead(std::set<std::string> runs) {
  change([&](Outbox& outbox) { outbox.leading = std::move(runs); });
}

void DatabaseChannel::send(const std::vector<LeaderMessage>& orders) {
  if (orders.empty()) return;
  change([&](Outbox& outbox) {
    for (const auto& order : orders) {
      outbox.orders.push_back(to_json(order));
      if (order.kind != LeaderMessage::Kind::beat) outbox.eager_until = monotonic_now() + eager_for;
    }
  });
}

void DatabaseChannel::send(const MemberMessage& report) {
  auto text = to_json(report);
  change([&](Outbox& outbox) {
    outbox.reports.emplace_back(report.run, std::move(text));
    outbox.urgent =
        outbox.urgent || report.stop || !report.claims.empty() || !report.turns_wanted.empty();
  });
}

void DatabaseChannel::list_replicas(std::function<void(ReplicaList)> answer) {
  change([&](Outbox& outbox) { outbox.list_requests.push_back(std::move(answer)); });
}

void DatabaseChannel::take_outbox() {
  const std::lock_guard lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(wake_.get(), &count);
  taken_.orders = std::exchange(outbox_.orders, {});
  taken_.reports = std::exchange(outbox_.reports, {});
  std::ranges::move(std::exchange(outbox_.list_requests, {}),
                    std::back_inserter(taken_.list_requests));
  taken_.urgent = std::exchange(outbox_.urgent, false);
  taken_.eager_until = outbox_.eager_until;
  taken_.terms = outbox_.terms;
  taken_.leading = outbox_.leading;
  taken_.stopping = outbox_.stopping;
}

void DatabaseChannel::wait(int socket, Duration max_wait) const {
  std::array<pollfd, 2> watched{{{wake_.get(), POLLIN}, {socket, POLLIN}}};
  poll(watched.data(), watched.size(), static_cast<int>(max_wait / 1ms));
}

void DatabaseChannel::run() {
  pthread_setname_np(pthread_self(), "squall-fleet");
  for (bool first = true; !taken_.stopping;) {
    std::string failure;
    try {
      ledger::Postgres database(url_, limits::fleet_lease);
      auto salt = prepare(database);
      // Remove the row of an earlier process at this address. If that one is still handing over, it
      // will register again.
      if (std::exchange(first, false))
        database.query("DELETE FROM fleet1_replicas WHERE label = $1", {self_.label});
      const auto channel = channel_of(salt);
      hooks_.connected(std::move(salt));
      return serve(database, channel);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    hooks_.lost(failure);
    for (const auto until = monotonic_now() + between_attempts;
         monotonic_now() < until && !taken_.stopping;) {
      take_outbox();
      for (const auto& answer : std::exchange(taken_.list_requests, {}))
        answer({.failure = failure});
      if (!taken_.stopping) wait(-1, between_attempts);
    }
  }
}

void DatabaseChannel::serve(ledger::Postgres& database, const std::string& channel) {
  std::string registered_terms;
  for (Duration next_registration{};;) {
    take_outbox();
    if (monotonic_now() >= next_registration || taken_.terms != registered_terms) {
      next_registration = monotonic_now() + 1s;
      registered_terms = taken_.terms;
      database.query(
          "INSERT INTO fleet1_replicas VALUES ($1, $2, $3, now()) "
          "ON CONFLICT (id) DO UPDATE SET terms = $3, seen = now()",
          {self_.id, self_.label, registered_terms});
    }
    if (!taken_.orders.empty())
      database.query("SELECT pg_notify($1, one) FROM json_array_elements_text($2::json) AS one",
                     {channel, json::to_text(taken_.orders)});
    for (const auto& [run, body] : taken_.reports)
      database.query("INSERT INTO fleet1_reports (run, body) VALUES ($1, $2)", {run, body});
    if (taken_.urgent) database.query("SELECT pg_notify($1, '')", {channel});
    if (taken_.stopping) {
      database.query("DELETE FROM fleet1_replicas WHERE id = $1", {self_.id});
      return;
    }
    if (!taken_.list_requests.empty()) {
      const auto listed = read_replicas(database);
      for (const auto& answer : std::exchange(taken_.list_requests, {})) answer(listed);
    }
    auto reports = take_reports(database, taken_.leading);
    std::vector<LeaderMessage> orders;
    bool nudged = false;
    for (const auto& text : database.notifications()) {
      nudged = nudged || text.empty();
      if (!text.empty()) orders.push_back(order_from(text));
    }
    if (!orders.empty() || !reports.empty()) hooks_.received(std::move(orders), std::move(reports));
    if (taken_.leading.empty())
      wait(database.socket(), 1s);
    else if (!nudged)
      wait(database.socket(),
           monotonic_now() < taken_.eager_until ? between_eager_fetches : between_fetches);
  }
}

}  // namespace squall::fleet

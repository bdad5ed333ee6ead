#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "base/fd.h"
#include "fleet/messages.h"

namespace squall::ledger {
class Postgres;
}

namespace squall::fleet {

// The replicas that the database knows.
struct ReplicaList {
  struct Entry {
    Replica replica;
    std::string terms;  // terms_of() each of its experiments, joined
    Duration silent{};
  };
  std::vector<Entry> entries;
  std::string failure;  // why the database could not be asked
};

// One replica's connection to PostgreSQL, on a thread of its own, so that nothing else ever waits
// for the database. Orders go out as notifications, and reports as rows that the leader takes. It
// connects again for as long as it lives; what could not be sent is dropped.
class DatabaseChannel {
 public:
  // All are called on the channel's thread.
  struct Hooks {
    std::function<void(std::string salt)> connected;
    std::function<void(std::string why)> lost;
    std::function<void(std::vector<LeaderMessage>, std::vector<MemberMessage>)> received;
  };
  DatabaseChannel(std::string url, Replica self, Hooks hooks);
  // Sends what is waiting, and removes this replica from the list.
  ~DatabaseChannel();

  void offer(std::string terms);
  // Sets the runs that this replica leads, whose reports it fetches.
  void lead(std::set<std::string> runs);
  void send(const std::vector<LeaderMessage>& orders);
  void send(const MemberMessage& report);
  void list_replicas(std::function<void(ReplicaList)> answer);

 private:
  struct Outbox {
    std::vector<std::string> orders;
    std::vector<std::pair<std::string, std::string>> reports;  // with their runs
    std::vector<std::function<void(ReplicaList)>> list_requests;
    std::string terms;
    std::set<std::string> leading;
    Duration eager_until{};
    bool urgent = false;  // a call waits for the leader's answer
    bool stopping = false;
  };
  void change(const std::function<void(Outbox&)>& how);
  void take_outbox();
  void run();
  void serve(ledger::Postgres& database, const std::string& channel);
  void wait(int socket, Duration max_wait) const;

  std::string url_;
  Replica self_;
  Hooks hooks_;
  Fd wake_;
  std::mutex mutex_;
  Outbox outbox_;
  Outbox taken_;  // used only by the channel's thread
  std::thread thread_;
};

}  // namespace squall::fleet

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "net/http_client.h"
#include "runner/running_process.h"
#include "tasks/tracker.h"

namespace squall::runner {

// The second of two deliveries that are sent at once. Its calls are recorded as they come, but its
// output and its ending wait until the first delivery has settled, so that the two do not mix.
class OverlappingCopies {
 public:
  OverlappingCopies(net::Loop& loop, tasks::Tracker& tracker) : loop_(loop), tracker_(tracker) {}

  // Whether the delivery that the tracker now asks for was made already. If so, it gets its report.
  bool stands_in_for(const std::string& id);

  // Each is called after a delivery, and makes the copy if the task is to have one.
  void run(const std::string& id, const process::Spec& spec);
  void post(const std::string& id, const std::shared_ptr<const net::Destination>& service,
            const net::HttpRequest& request);
  // A queue needs no report, so this only says whether to send the message again.
  bool wants_message(const std::string& id) { return begin(id) != nullptr; }

  std::vector<pid_t> keepers() const;
  void forget(const std::string& id) { copies_.erase(id); }

 private:
  struct Copy {
    // Calls `tell` now, or once the copy stands in. `size` is that of the text which it holds.
    void report(std::size_t size, std::function<void()> tell);

    std::deque<std::pair<std::size_t, std::function<void()>>> waiting;
    std::size_t bytes = 0;
    bool stood_in = false;
    std::unique_ptr<RunningProcess> process;
    std::unique_ptr<net::HttpClient> request;
  };
  Copy* begin(const std::string& id);

  net::Loop& loop_;
  tasks::Tracker& tracker_;
  std::map<std::string, Copy> copies_;
};

}  // namespace squall::runner

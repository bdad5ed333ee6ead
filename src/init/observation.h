#pragma once

#include <optional>
#include <string>
#include <vector>

#include "init/settings.h"

// What one run of an agent showed. Paths and URLs in it may hold secrets; its sentences do not.
namespace squall::init {

struct ObservedCall {
  enum class Result { unknown, done, failed };
  std::optional<std::size_t> watched_url;  // an index; none if it came by the forward proxy
  Url url;                                 // without the query
  const protocols::Protocol* protocol =
      &protocols::http_protocol;  // that this call alone looks like
  std::string verb;
  std::string path;     // as in its name; for plain HTTP, the whole of the URL's
  bool pushes = false;  // a message
  bool credential = false;
  bool in_task = false;
  Result result = Result::unknown;
  int status = 0;
  bool by_own_proxy = false;  // the user's proxy is the way to its host
  bool captured = false;      // the agent dialled the host itself
  bool settles = false;       // it tells the broker what became of a message
  bool gives_up = false;      // it tells the broker that the task failed
  std::string service;        // that its signature names
};

// The queue that a worker waits on.
struct WorkQueue {
  std::size_t watched_url = 0;
  std::string name;
  bool stream = false;
  bool acks = false;
  std::string dead_letter;  // where the broker names one
  Duration redelivery{};    // how long the broker takes to use up the deliveries that it allows
};

struct Observation {
  FoundUrls urls;
  std::vector<ObservedCall> calls;
  std::string ca_variable;  // names the roots that the user trusts beside the system's

  bool captured = false;  // the agent's sockets were

  int programs = 0;                // that it started, stdio servers included
  bool needs_workspace = false;    // it changed its folder
  std::vector<std::string> files;  // that it changed there, but for bookkeeping; as templates

  std::optional<Url> service;
  std::optional<WorkQueue> work_queue;
  bool had_task = true;  // false for a service or worker that was given none
  std::string task_id;
  int reply_status = 0;
  bool works_after_reply = false;  // the reply only acknowledged the task
  Duration took{};
  std::vector<std::string> said;  // the last lines of its answer, or of a worker's output; redacted

  std::vector<Address> bypassed;      // it connected to these without squall
  std::vector<Address> silent_hosts;  // intercepted, but no call followed
  std::vector<std::string> remarks;   // other things that the user should know
  std::string problem;                // why no file can be made of this run
};

}  // namespace squall::init

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/http/addresses.h"

// The tasks of an agent that others call over A2A, and the card by which they find it.
namespace squall::protocols {

struct RemoteTask {
  // One that is `paused` waits for more input, or for a credential.
  enum class State { unstated, running, paused, completed, rejected, failed };
  std::string id;
  State state = State::unstated;
  std::string state_name;  // as version 0.3 spells it
  std::string text;        // its artifacts, or else its latest message
  bool streamed = false;
  bool old_form = false;      // of version 0.3 of the JSON-RPC binding
  bool unmistakable = false;  // no other API is likely to have written this
};

// From a reply, whole or streamed, of a server that may speak anything. Nothing if it holds no
// task.
std::optional<RemoteTask> remote_task_in(std::string_view reply);
bool holds_running_task(std::string_view reply);

// The request that asks how a running task stands, given the one that started it.
struct TaskPoll {
  std::string method;
  std::string target;
  std::string body;
};
std::optional<TaskPoll> poll_for(std::string_view target, std::string_view request,
                                 std::string_view reply);

bool is_agent_card(std::string_view target);
// The card with squall's address in place of the upstream's. Nothing if it is to pass unchanged.
std::optional<std::string> relocated_card(std::string_view card, const Origins& origins);

}  // namespace squall::protocols

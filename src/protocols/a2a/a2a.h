#pragma once

#include <string_view>

#include "protocols/events.h"
#include "protocols/json.h"
#include "protocols/remote_task.h"

// A2A 0.3 and 1.0, over JSON-RPC and over HTTP+JSON.
namespace squall::protocols::a2a {

// The data of each event in a stream, or else the one document.
bj::array documents_in(std::string_view body);
// What those add up to. A reply that is only a message counts as a task that is completed.
RemoteTask task_of(const bj::array& documents);

EventKind kind_of_event(const bj::value& data);

}  // namespace squall::protocols::a2a

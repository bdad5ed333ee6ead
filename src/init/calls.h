#pragma once

#include <string>
#include <string_view>

#include "init/observation.h"
#include "protocols/call.h"
#include "protocols/http/head.h"

// What a single call tells of its dependency.
namespace squall::init {

// `request` is as protocol_for_watching() describes it. `head` is null if the call is not HTTP.
ObservedCall call_of(const Url& upstream, const protocols::Request& request,
                     const protocols::Head* head);

// Health checks, telemetry and a broker's bookkeeping.
bool is_housekeeping(const ObservedCall& call);
// A POST or a tool whose name says that it only looks something up.
bool is_named_like_a_read(const ObservedCall& call);
// A key or URL that the task overwrites as it goes, a key named for a job or its state, or a log.
bool notes_status(const ObservedCall& call, const std::vector<ObservedCall>& all);

}  // namespace squall::init

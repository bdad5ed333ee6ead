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

// Health checks, telemetry and a broker's bookkeeping, which do not keep a task from ending.
bool is_housekeeping(const ObservedCall& call);

}  // namespace squall::init

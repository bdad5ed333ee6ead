#pragma once

#include <string>
#include <string_view>

#include "survey/sighting.h"
#include "wire/call.h"
#include "wire/http_head.h"

// What a single call tells of its dependency.
namespace squall::survey {

// `request` is as the dialect of MCP describes it, or with no `head`, that of the upstream's
// broker.
Call call_of(const Url& upstream, const wire::Request& request, const wire::Head* head);

// Health checks, telemetry and a broker's bookkeeping.
bool is_chatter(const Call& call);
// A POST or a tool whose name says that it only looks something up.
bool is_named_like_a_read(const Call& call);
// A key or URL that the task overwrites as it goes, a key named for a job or its state, or a log.
bool notes_status(const Call& call, const std::vector<Call>& all);

}  // namespace squall::survey

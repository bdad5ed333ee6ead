#pragma once

#include <optional>
#include <string>

#include "infer/reading.h"
#include "protocols/json.h"

// What one JSON value holds, be it a whole reply or one event of a stream. Include this from .cpp
// files only.
namespace squall::infer {

// The text that is meant for the user. Tool calls, reasoning and the user's own turns are not.
std::string text_in(const boost::json::value& value);

// What fields such as "ok", "status" and "error" say.
std::optional<Reading::Says> outcome_in(const boost::json::value& value);

// Whether an event or a part of this type or role is the agent's inner working.
bool is_inner_working(std::string_view type);

// Its "type", "event" or "kind".
std::string type_of(const boost::json::value& value);

}  // namespace squall::infer

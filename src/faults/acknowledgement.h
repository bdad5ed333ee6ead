#pragma once

#include <string>

#include "faults/precedent.h"

namespace squall::faults {

// What the upstream would say to this write, given what it said to the control's. What that reply
// repeated of its request now repeats this one, and what it made has an id that names nothing.
protocols::HttpReply acknowledgement(const Exchange& usual, const protocols::Request& request,
                                     const std::string& task);

}  // namespace squall::faults

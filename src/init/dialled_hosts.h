#pragma once

#include "base/url.h"

namespace squall::init {

// Whether a connection that the agent makes to this IP address is worth taking, to see what it is
// for. One that could not be made is left to fail as it would without squall.
bool may_be_dependency(const Address& to);

}  // namespace squall::init

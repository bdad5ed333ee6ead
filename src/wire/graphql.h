#pragma once

#include "wire/call.h"

namespace squall::wire {

// GraphQL posts its reads and its writes to one URL. This tells them apart, where the body does.
void describe_graphql(Request& request);

}  // namespace squall::wire

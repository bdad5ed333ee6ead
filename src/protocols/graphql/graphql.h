#pragma once

#include <boost/json/fwd.hpp>
#include <string_view>

#include "protocols/call.h"

// GraphQL posts its reads and its writes to one URL, and answers most errors with a 200.
namespace squall::protocols {

// Names the request after its root fields, and says whether it writes. Returns false, and changes
// nothing, if it is not GraphQL. `path` is the URL's whole path, as an upstream's own may be
// /graphql.
bool describe_graphql(std::string_view path, Request& request);

void read_graphql_outcome(const boost::json::value& body, const Request& request, Reply& reply);

}  // namespace squall::protocols

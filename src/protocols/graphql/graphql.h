#pragma once

#include <string_view>

namespace squall::protocols {

enum class Operation { unknown, query, mutation };

// GraphQL posts its reads and its writes to one URL. This tells them apart, where the body does.
// `path` is the URL's whole path, as an upstream's own may be /graphql.
Operation graphql_operation(std::string_view verb, std::string_view path, std::string_view body);

}  // namespace squall::protocols

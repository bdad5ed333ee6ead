#pragma once

#include <string_view>

// What an agent says of work that is still to come.
namespace squall::infer {

// Whether a service's reply says no more than that the request has arrived.
bool is_receipt(std::string_view reply);

// Whether a line of output announces another attempt.
bool announces_retry(std::string_view line);

}  // namespace squall::infer

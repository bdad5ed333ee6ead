#pragma once

#include <string_view>

#include "base/redact.h"
#include "history/operation.h"

namespace squall::tasks {

// The fields of a body and of a URL's query. Equal values have equal digests, wherever they stand.
history::BodyShape shape_of(std::string_view body, std::string_view query,
                            const Redactor& redactor);

}  // namespace squall::tasks

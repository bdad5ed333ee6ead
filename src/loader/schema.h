#pragma once

#include <string>
#include <string_view>

namespace squall::loader {

// The JSON Schema of the experiment file: schemas/values.json, which defines the types of values,
// completed from the key tables. What takes two places to see is left to the loader.
std::string json_schema(std::string_view values_json);

}  // namespace squall::loader

#pragma once

#include <functional>
#include <string>

#include "plan/values.h"
#include "plan/yaml.h"

namespace squall::plan {

// The node as JSON, with keys in the file's order. `text_of` gives the text of each scalar.
std::string to_json(const yaml::Node& node,
                    const std::function<std::string(const yaml::Node&)>& text_of);

// Text as it is written, or a map or a list as JSON.
std::string read_payload(Values& values, const yaml::Node& node);

}  // namespace squall::plan

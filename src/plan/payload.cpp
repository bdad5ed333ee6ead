#include "plan/payload.h"

#include <boost/json/serialize.hpp>

#include "base/regex.h"
#include "plan/values.h"

namespace squall::plan {
namespace {

std::string json_string(const std::string& text) {
  return boost::json::serialize(boost::json::string_view(text));
}

// Only what JSON itself reads as a number is one: `010` and `no` stay text.
std::string json_scalar(const std::string& text, bool quoted) {
  static const Regex number(R"(^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$)");
  if (!quoted && (parse_boolean(text) || number.found_in(text))) return lower(text);
  return json_string(text);
}

}  // namespace

std::string to_json(const yaml::Node& node,
                    const std::function<std::string(const yaml::Node&)>& text_of) {
  if (node.is_null()) return "null";
  if (node.is_scalar()) return json_scalar(text_of(node), node.quoted);
  std::vector<std::string> parts;
  parts.reserve(node.items.size());
  for (std::size_t i = 0; i < node.items.size(); ++i)
    parts.push_back((node.is_map() ? json_string(text_of(node.keys[i])) + ":" : "") +
                    to_json(node.items[i], text_of));
  return node.is_map() ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

std::string read_payload(Values& values, const yaml::Node& node) {
  if (node.is_null()) yaml::wrong_type(node, "text, a map or a list");
  if (node.is_scalar()) return values.text(node);
  return to_json(node, [&](const yaml::Node& scalar) { return values.text(scalar); });
}

}  // namespace squall::plan

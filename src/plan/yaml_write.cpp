#include "plan/yaml_write.h"

#include <boost/json/serialize.hpp>

#include "base/regex.h"
#include "base/text.h"

namespace squall::plan::yaml {

// A JSON string is a YAML one, and so are the escapes that make it printable.
std::string in_quotes(std::string_view text) {
  return printable(boost::json::serialize(boost::json::string_view(text)));
}

std::string scalar(std::string_view text) {
  static const Regex plain(R"(^([A-Za-z_/]|\.[A-Za-z./])([\w./* -]*[\w./*])?$)");
  static const Regex keyword(R"((?i)^(null|true|false|yes|no|on|off|y|n|\.inf|\.nan)$)");
  if (plain.found_in(text) && !keyword.found_in(text)) return std::string(text);
  if (contains(text, "\"") && printable(text) == text)
    return "'" + replace_all(text, "'", "''") + "'";
  return in_quotes(text);
}

}  // namespace squall::plan::yaml

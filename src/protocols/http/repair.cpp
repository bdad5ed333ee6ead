#include "protocols/http/repair.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/regex.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

struct FieldLine {
  std::string name;
  std::string value;
};

std::string with_spaces_for_controls(std::string_view text) {
  std::string out(text);
  std::ranges::replace_if(
      out, [](unsigned char c) { return (c < 0x20 && c != '\t') || c == 0x7F; }, ' ');
  return out;
}

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

struct StatusLine {
  bool http10 = false;
  std::string code_and_reason;
};

std::optional<StatusLine> read_status_line(std::string_view line) {
  static const Regex version(R"((?i)^HTTP/(?:1\.[0-9]|[23](?:\.0)?) +)");
  const auto start = version.first_match(line);
  if (!start) return std::nullopt;
  const auto rest = line.substr(start->size());
  const auto code = leading_digits(rest);
  if (code.size() != 3) return std::nullopt;
  return StatusLine{contains(*start, "/1.0"), fmt::format("{} {}", code, trim(rest.substr(3)))};
}

// RFC 9112, section 5: a continued line is joined to its field, and a space before the colon goes.
// A line that names no field is left out, with its continuations.
std::vector<FieldLine> read_field_lines(std::string_view lines) {
  std::vector<FieldLine> fields;
  bool continues_field = false;
  for (const auto raw : split(lines, '\n')) {
    const auto line = with_spaces_for_controls(raw);
    if (trim(line).empty()) continue;
    if (raw.front() == ' ' || raw.front() == '\t') {
      if (!continues_field) continue;
      auto& value = fields.back().value;
      value.append(value.empty() ? "" : " ").append(trim(line));
      continue;
    }
    const auto colon = line.find(':');
    const auto name = trim(std::string_view(line).substr(0, colon));
    continues_field =
        colon != npos && !name.empty() && line.front() != ' ' && name.find_first_of(" \t") == npos;
    if (continues_field)
      fields.push_back(
          {std::string(name), std::string(trim(std::string_view(line).substr(colon + 1)))});
  }
  return fields;
}

// Removes the fields of that name, and returns the items that they list.
std::vector<std::string> take_items(std::vector<FieldLine>& fields, std::string_view name) {
  std::vector<std::string> items;
  for (const auto& field : fields)
    if (equal_nocase(field.name, name))
      for (const auto item : split(field.value, ',')) items.push_back(lower(trim(item)));
  std::erase_if(fields, [&](const FieldLine& field) { return equal_nocase(field.name, name); });
  return items;
}

// RFC 9112, section 6.3: chunks outrank a length, and lengths must agree. Returns the one line that
// frames the body, which is empty where the end of the connection does.
std::optional<std::string> take_framing(std::vector<FieldLine>& fields) {
  auto codings = take_items(fields, "transfer-encoding");
  const auto lengths = take_items(fields, "content-length");
  if (std::erase_if(codings, [](const auto& name) { return name.starts_with("chunked"); }) > 0) {
    std::erase_if(codings, [](const auto& name) { return name.empty() || name == "identity"; });
    codings.emplace_back("chunked");
    return fmt::format("Transfer-Encoding: {}\r\n", join(codings, ", "));
  }
  std::optional<std::uint64_t> agreed;
  for (const auto& item : lengths) {
    const auto digits =
        leading_digits(std::string_view(item).substr(item.starts_with('+') ? 1 : 0));
    const auto length = parse_number<std::uint64_t>(digits);
    if (digits.empty() || (&item != &lengths.front() && length != agreed)) return std::nullopt;
    agreed = length;
  }
  return agreed ? fmt::format("Content-Length: {}\r\n", *agreed) : "";
}

}  // namespace

std::optional<std::string> repaired_reply_head(std::string_view head) {
  const auto first_end = head.find('\n');
  auto status = read_status_line(with_spaces_for_controls(head.substr(0, first_end)));
  auto fields = read_field_lines(head.substr(first_end + 1));
  const auto framing = take_framing(fields);
  if (!status || !framing) return std::nullopt;
  // HTTP/1.0 has no chunks, and its connection ends with the reply.
  if (status->http10 && framing->starts_with("Transfer-Encoding")) {
    status->http10 = false;
    take_items(fields, "connection");
    fields.push_back({"Connection", "close"});
  }
  auto out = fmt::format("HTTP/1.{} {}\r\n", status->http10 ? 0 : 1, status->code_and_reason);
  for (const auto& [name, value] : fields) out += fmt::format("{}: {}\r\n", name, value);
  return out + *framing + "\r\n";
}

}  // namespace squall::protocols

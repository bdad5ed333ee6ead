#include "protocols/redis/resp.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

constexpr std::size_t longest_verb = 24;
constexpr std::int64_t largest_count = std::int64_t{1} << 40;

bool is_bulk(char type) { return type == '$' || type == '=' || type == '!'; }
bool is_map(char type) { return type == '%' || type == '|'; }
bool is_aggregate(char type) { return type == '*' || type == '~' || type == '>' || is_map(type); }

std::optional<std::int64_t> count_in(std::string_view line) {
  const auto count = parse_number<std::int64_t>(line.substr(1));
  return count && *count >= -1 && *count < largest_count ? count : std::nullopt;
}

Resp read(std::string_view& bytes, std::size_t depth) {
  const auto end = bytes.find("\r\n");
  if (end == std::string_view::npos || end == 0 || depth > limits::resp_depth) {
    bytes = {};
    return {};
  }
  const auto line = bytes.substr(0, end);
  bytes.remove_prefix(end + 2);
  Resp value{.type = line.front()};
  if (!is_bulk(value.type) && !is_aggregate(value.type)) {
    value.text = line.substr(1);
    return value;
  }
  const auto count = count_in(line).value_or(-1);
  if (count < 0) return {};
  if (is_bulk(value.type)) {
    value.text = bytes.substr(0, static_cast<std::size_t>(count));
    bytes.remove_prefix(std::min(bytes.size(), value.text.size() + 2));
    return value;
  }
  for (auto left = is_map(value.type) ? count * 2 : count; left > 0 && !bytes.empty(); --left)
    value.items.push_back(read(bytes, depth + 1));
  // Attributes come before the value that they describe.
  return value.type == '|' ? read(bytes, depth + 1) : value;
}

}  // namespace

std::string_view RespFramer::take(std::string_view& input) {
  const auto all = input;
  if (between_values() && !input.empty()) {
    owed_ = 1;
    type_ = input.front();
    verb_.clear();
  }
  while (!input.empty() && owed_ > 0 && !malformed_) {
    if (bulk_ > 0) {
      const auto piece = input.substr(0, bulk_);
      if (in_verb_ && bulk_ > 2)
        verb_ += upper(piece.substr(0, std::min(bulk_ - 2, longest_verb - verb_.size())));
      input.remove_prefix(piece.size());
      bulk_ -= piece.size();
      if (bulk_ == 0) --owed_;
      continue;
    }
    const auto end = input.find('\n');
    auto line = input.substr(0, end);
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    if (line_.size() + line.size() > limits::resp_line_bytes) {
      malformed_ = true;
      break;
    }
    if (end == std::string_view::npos || !line_.empty()) line = line_.append(line);
    if (end == std::string_view::npos) break;
    if (commands_ && type_ != '*')
      end_inline(line);
    else
      end_line(line);
    line_.clear();
  }
  return all.substr(0, all.size() - input.size());
}

void RespFramer::end_inline(std::string_view line) {
  line = trim(line);
  verb_ = upper(line.substr(0, std::min(line.find(' '), longest_verb)));
  owed_ = 0;
}

void RespFramer::end_line(std::string_view line) {
  if (line.size() < 2 || line.back() != '\r') {
    malformed_ = true;
    return;
  }
  line.remove_suffix(1);
  const char type = line.front();
  if (!is_bulk(type) && !is_aggregate(type)) {
    malformed_ = !contains("+-:_,#(", {&type, 1});
    --owed_;
    return;
  }
  const auto count = count_in(line);
  malformed_ = !count || owed_ > largest_count;
  if (malformed_) return;
  if (*count < 0) {
    --owed_;
  } else if (is_bulk(type)) {
    bulk_ = static_cast<std::uint64_t>(*count) + 2;
    in_verb_ = commands_ && verb_.empty();
  } else {
    owed_ += static_cast<std::uint64_t>(*count) * (is_map(type) ? 2 : 1);
    if (type != '|') --owed_;
  }
}

Resp parse_resp(std::string_view bytes) { return read(bytes, 0); }

std::vector<std::string> parse_command(std::string_view bytes) {
  std::vector<std::string> arguments;
  if (bytes.starts_with('*')) {
    for (auto& item : parse_resp(bytes).items) arguments.push_back(std::move(item.text));
  } else {
    for (const auto word : split(trim(bytes), ' '))
      if (!word.empty()) arguments.emplace_back(word);
  }
  return arguments;
}

std::string write_resp(const Resp& value) {
  // Both versions of the protocol read RESP2's nil.
  if (value.is_nil()) return "$-1\r\n";
  if (is_bulk(value.type))
    return fmt::format("{}{}\r\n{}\r\n", value.type, value.text.size(), value.text);
  if (!is_aggregate(value.type)) return fmt::format("{}{}\r\n", value.type, value.text);
  auto out = fmt::format("{}{}\r\n", value.type, value.items.size() / (is_map(value.type) ? 2 : 1));
  for (const auto& item : value.items) out += write_resp(item);
  return out;
}

std::string write_command(const std::vector<std::string>& arguments) {
  Resp command{.type = '*'};
  for (const auto& argument : arguments) command.items.push_back({'$', argument});
  return write_resp(command);
}

}  // namespace squall::protocols

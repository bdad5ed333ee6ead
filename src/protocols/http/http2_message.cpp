#include "protocols/http/http2_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace squall::protocols {
namespace {

// HTTP/2 forbids these.
bool is_of_one_connection(std::string_view name) {
  static constexpr std::array<std::string_view, 5> names{
      "connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"};
  return std::ranges::find(names, name) != names.end();
}

bool is_http2_name(std::string_view name) {
  const auto is_token = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || contains("!#$%&'*+-.^_`|~", {&c, 1});
  };
  return !name.empty() && std::ranges::all_of(name, is_token) && !is_of_one_connection(name);
}

bool may_trail(std::string_view name) {
  return is_http2_name(name) && name != "content-length" && name != "host" && name != "te";
}

void append_field_line(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value).append("\r\n");
}

Http2Fields with_fields_of(const Head& head, Http2Fields fields) {
  std::vector<std::string> hop_by_hop;
  for (const auto& field : head.fields)
    if (equal_nocase(field.name, "connection"))
      for (const auto name : split(field.value, ',')) hop_by_hop.push_back(lower(trim(name)));
  // HTTP/2's clients refuse a second length, and one on a reply that cannot have a body.
  bool wants_length = head.status / 100 != 1 && head.status != 204;
  fields.reserve(fields.size() + head.fields.size());
  for (const auto& field : head.fields) {
    auto name = lower(field.name);
    if (!is_http2_name(name) || std::ranges::count(hop_by_hop, name) > 0) continue;
    if (name == "host" && head.status == 0) continue;
    if (name == "te" && !equal_nocase(field.value, "trailers")) continue;
    if (name == "content-length" && !std::exchange(wants_length, false)) continue;
    fields.push_back({std::move(name), std::string(field.value)});
  }
  return fields;
}

}  // namespace

std::string_view value_of(const Http2Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Http2Field::name);
  return found == fields.end() ? std::string_view() : found->value;
}

std::string Http1Writer::request(const Http2Fields& fields, bool ended) {
  const auto authority = value_of(fields, ":authority");
  auto head = fmt::format("{} {} HTTP/1.1\r\nhost: {}\r\n", value_of(fields, ":method"),
                          value_of(fields, ":path"),
                          authority.empty() ? value_of(fields, "host") : authority);
  std::string cookies;
  for (const auto& [name, value] : fields) {
    if (name == "cookie")
      cookies.append(cookies.empty() ? "" : "; ").append(value);
    else if (!name.starts_with(':') && name != "host")
      append_field_line(head, name, value);
  }
  if (!cookies.empty()) append_field_line(head, "cookie", cookies);
  return finish_head(std::move(head), fields, ended);
}

std::string Http1Writer::reply(const Http2Fields& fields, bool to_head_request) {
  const auto status = value_of(fields, ":status");
  auto head = fmt::format("HTTP/1.1 {} \r\n", status);
  for (const auto& [name, value] : fields)
    if (!name.starts_with(':')) append_field_line(head, name, value);
  if (status.starts_with('1')) return head + "\r\n";
  return finish_head(std::move(head), fields,
                     to_head_request || status == "204" || status == "304");
}

std::string Http1Writer::finish_head(std::string head, const Http2Fields& fields, bool bodiless) {
  const auto length = parse_number<std::uint64_t>(value_of(fields, "content-length"));
  has_head_ = true;
  chunked_ = !bodiless && !length;
  if (chunked_) return head + "transfer-encoding: chunked\r\n\r\n";
  left_ = bodiless ? 0 : length.value_or(0);
  return without_last_byte(std::move(head) + "\r\n");
}

std::string Http1Writer::without_last_byte(std::string bytes) {
  if (left_ > 0) return bytes;
  last_byte_ = bytes.back();
  bytes.pop_back();
  return bytes;
}

std::optional<std::string> Http1Writer::content(std::string_view bytes) {
  if (bytes.empty()) return "";
  if (chunked_) return chunk(bytes);
  if (bytes.size() > left_) return std::nullopt;
  left_ -= bytes.size();
  return without_last_byte(std::string(bytes));
}

std::optional<std::string> Http1Writer::end(const Http2Fields& trailers) {
  if (!chunked_) return left_ == 0 ? std::optional(last_byte_) : std::nullopt;
  std::string bytes = "0\r\n";
  for (const auto& [name, value] : trailers)
    if (may_trail(name)) append_field_line(bytes, name, value);
  return bytes + "\r\n";
}

Http1Reader Http1Reader::of_request(std::string_view scheme) {
  Http1Reader reader;
  reader.scheme_ = scheme;
  return reader;
}

Http1Reader Http1Reader::of_reply(bool to_head_request) {
  Http1Reader reader;
  reader.to_head_request_ = to_head_request;
  return reader;
}

void Http1Reader::read(std::string_view bytes) {
  while (!has_head_ && !malformed_ && !bytes.empty()) read_head(bytes);
  if (!has_head_) return;
  if (chunked_) return read_chunks(bytes);
  body_.take(bytes, &content);
}

void Http1Reader::closed() {
  if (body_.ends_at_close()) body_.start(Framing::none, 0);
}

void Http1Reader::read_head(std::string_view& bytes) {
  Head head;
  const bool is_reply = scheme_.empty();
  const auto state = is_reply ? head_reader_.read_reply(bytes, head, to_head_request_)
                              : head_reader_.read_request(bytes, head);
  if (state == HeadReader::State::more) return;
  const bool interim = is_reply && head.status < 200;
  interim_ += interim ? 1 : 0;
  malformed_ = state != HeadReader::State::done || head.status == 101 || interim_ > interim_replies;
  if (malformed_) return;
  heads.push_back(
      with_fields_of(head, is_reply ? Http2Fields{{":status", std::to_string(head.status)}}
                                    : Http2Fields{{":method", std::string(head.method)},
                                                  {":scheme", scheme_},
                                                  {":authority", std::string(head.field("host"))},
                                                  {":path", std::string(head.target)}}));
  if (interim) return;
  has_head_ = true;
  chunked_ = head.framing == Framing::chunked;
  body_.start(head);
}

// Line by line, because a line that holds no content is framing, and trailers are among those.
void Http1Reader::read_chunks(std::string_view bytes) {
  while (!bytes.empty() && !body_.done() && !body_.malformed()) {
    auto line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    bytes.remove_prefix(line.size());
    const auto before = content.size();
    const auto taken = body_.take(line, &content);
    if (content.size() == before)
      framing_ += taken;
    else
      framing_.clear();
  }
  if (!body_.done()) return;
  for (const auto line : split(framing_, '\n')) {
    const auto colon = line.find(':');
    if (auto name = lower(line.substr(0, colon)); colon != npos && may_trail(name))
      trailers.push_back({std::move(name), std::string(trim(line.substr(colon + 1)))});
  }
  framing_.clear();
}

}  // namespace squall::protocols

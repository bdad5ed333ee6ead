#include "protocols/http/head.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <initializer_list>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/repair.h"

namespace squall::protocols {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using State = HeadReader::State;

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

bool lists(std::string_view list, std::string_view token) {
  while (true) {
    const auto comma = list.find(',');
    if (equal_nocase(trim(list.substr(0, comma)), token)) return true;
    if (comma == std::string_view::npos) return false;
    list.remove_prefix(comma + 1);
  }
}

// Beast checks the syntax; the body is framed by BodyFramer, so that its bytes pass as they came.
template <bool is_request>
class Parser final : public http::basic_parser<is_request> {
 public:
  Parser(Head& head, std::string_view input) : head_(head), input_(input) {
    this->header_limit(limits::http_head_bytes);
    this->body_limit(boost::none);
    this->skip(true);
    head_.fields.clear();
    head_.framing = Framing::none;
    head_.length = 0;
    head_.upgrade = false;
  }

  State parse() {
    beast::error_code error;
    const auto used = this->put(boost::asio::const_buffer(input_.data(), input_.size()), error);
    if (error == http::error::need_more) return State::more;
    if (error == http::error::header_limit || used > limits::http_head_bytes)
      return State::too_large;
    if (error || ambiguous_ || (is_request && hosts_ > 1)) return State::malformed;
    head_.raw = input_.substr(0, used);
    head_.keep_alive = !closes_ && !head_.http10;
    head_.upgrade = head_.upgrade && connection_upgrades_;
    return State::done;
  }

 private:
  void on_request_impl(http::verb /*verb*/, beast::string_view method, beast::string_view target,
                       int version, beast::error_code& /*error*/) override {
    head_.method = view(method);
    head_.target = view(target);
    head_.http10 = version == 10;
  }

  void on_response_impl(int status, beast::string_view /*reason*/, int version,
                        beast::error_code& /*error*/) override {
    head_.status = status;
    head_.http10 = version == 10;
  }

  void on_field_impl(http::field field, beast::string_view name, beast::string_view text,
                     beast::error_code& /*error*/) override {
    const auto value = view(text);
    // Beast unfolds a continued line into a buffer of its own.
    if (!value.empty() && (std::less{}(value.data(), input_.data()) ||
                           std::greater{}(value.data(), input_.data() + input_.size()))) {
      ambiguous_ = true;
      return;
    }
    // That is, unless the field's first line is empty.
    const std::string_view gap(name.data() + name.size(),
                               value.empty() ? name.data() + name.size() : value.data());
    ambiguous_ = ambiguous_ || (gap.size() > 2 && contains(gap, "\n"));
    head_.fields.push_back({view(name), value});
    switch (field) {
      case http::field::content_length: frame_by_length(value); break;
      case http::field::transfer_encoding: frame_by_chunks(value); break;
      case http::field::host: ++hosts_; break;
      // Cleartext HTTP/2 would take the calls out of sight; an upgrade may always be declined.
      case http::field::upgrade: head_.upgrade = !equal_nocase(value, "h2c"); break;
      case http::field::connection:
        closes_ = closes_ || lists(value, "close");
        connection_upgrades_ = connection_upgrades_ || lists(value, "upgrade");
        break;
      default: break;
    }
  }

  void frame_by_length(std::string_view value) {
    const auto length = parse_number<std::uint64_t>(value);
    const bool harmless_repeat =
        !is_request && head_.framing == Framing::length && length == head_.length;
    ambiguous_ = ambiguous_ || !length || (head_.framing != Framing::none && !harmless_repeat);
    head_.framing = Framing::length;
    head_.length = length.value_or(0);
  }

  void frame_by_chunks(std::string_view value) {
    ambiguous_ = ambiguous_ || head_.framing != Framing::none || head_.http10 ||
                 !equal_nocase(value, "chunked");
    head_.framing = Framing::chunked;
  }

  void on_header_impl(beast::error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         beast::error_code& /*error*/) override {}
  std::size_t on_body_impl(beast::string_view /*body*/, beast::error_code& /*error*/) override {
    return 0;
  }
  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/,
                            beast::error_code& /*error*/) override {}
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, beast::string_view /*body*/,
                                 beast::error_code& /*error*/) override {
    return 0;
  }
  void on_finish_impl(beast::error_code& /*error*/) override {}

  Head& head_;
  std::string_view input_;
  int hosts_ = 0;
  bool ambiguous_ = false;
  bool closes_ = false;
  bool connection_upgrades_ = false;
};

// Of a head as repaired_reply_head() writes it, whose names and codings Beast may not accept.
void index_repaired_reply(Head& head) {
  head.raw = head.storage;
  head.http10 = head.raw.starts_with("HTTP/1.0");
  head.status = parse_number<int>(head.raw.substr(head.raw.find(' ') + 1, 3)).value_or(0);
  head.keep_alive = !head.http10;
  head.upgrade = false;
  head.framing = Framing::none;
  head.length = 0;
  head.fields.clear();
  for (const auto line : split(head.raw.substr(head.raw.find('\n') + 1), '\n')) {
    const auto colon = line.find(':');
    if (colon == npos) break;
    const auto& [name, value] = head.fields.emplace_back(
        Field{line.substr(0, colon), line.substr(colon + 2, line.size() - colon - 3)});
    if (equal_nocase(name, "connection") && lists(value, "close")) head.keep_alive = false;
    if (name == "Transfer-Encoding") head.framing = Framing::chunked;
    if (name != "Content-Length") continue;
    head.framing = Framing::length;
    head.length = parse_number<std::uint64_t>(value).value_or(0);
  }
}

State read_repaired_reply(Head& head) {
  auto repaired = repaired_reply_head(head.storage);
  if (!repaired) return State::malformed;
  if (repaired->size() > limits::http_head_bytes) return State::too_large;
  head.storage = std::move(*repaired);
  index_repaired_reply(head);
  return State::done;
}

// Where the first blank line ends, whichever way lines end.
std::size_t end_of_head(std::string_view bytes, std::size_t from) {
  for (auto at = bytes.find('\n', from); at != npos; at = bytes.find('\n', at + 1)) {
    if (bytes.substr(at).starts_with("\n\n")) return at + 2;
    if (bytes.substr(at).starts_with("\n\r\n")) return at + 3;
  }
  return npos;
}

bool may_begin_reply(std::string_view bytes) {
  const auto start = bytes.substr(0, 5);
  return equal_nocase(start, std::string_view("HTTP/").substr(0, start.size()));
}

bool is_any(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](auto other) { return equal_nocase(name, other); });
}

// A field's whole line in the head's own bytes, which is cheaper to copy than its parts.
std::string_view line_of(const Head& head, const Field& field) {
  const bool last = &field == &head.fields.back();
  return {field.name.begin(), last ? head.raw.end() - 2 : (&field + 1)->name.begin()};
}

}  // namespace

std::string_view Head::field(std::string_view name) const {
  for (const auto& field : fields)
    if (equal_nocase(field.name, name)) return field.value;
  return {};
}

template <bool is_request>
State HeadReader::read(std::string_view& input, Head& head) {
  if (pieces_.empty()) {
    // Some clients end a body with a stray CRLF.
    while (!input.empty() && (input.front() == '\r' || input.front() == '\n'))
      input.remove_prefix(1);
    if (input.empty()) return State::more;
    const auto state = Parser<is_request>(head, input).parse();
    if (state == State::done) input.remove_prefix(head.raw.size());
    if (state != State::more && (is_request || state != State::malformed)) return state;
  }
  const auto before = pieces_.size();
  pieces_ += input.substr(0, limits::http_head_bytes);
  const auto end = end_of_head(pieces_, before < 2 ? 0 : before - 2);
  if (end == npos) {
    input = {};
    if (!is_request && !may_begin_reply(pieces_)) return State::malformed;
    return pieces_.size() >= limits::http_head_bytes ? State::too_large : State::more;
  }
  if (end > limits::http_head_bytes) return State::too_large;
  pieces_.resize(end);
  input.remove_prefix(end - before);
  head.storage = std::move(pieces_);
  reset();
  if (Parser<is_request>(head, head.storage).parse() == State::done) return State::done;
  return is_request ? State::malformed : read_repaired_reply(head);
}

State HeadReader::read_request(std::string_view& input, Head& head) {
  const auto state = read<true>(input, head);
  if (state != State::done || head.target.starts_with('/') || head.target == "*") return state;
  // In the absolute form the authority would outrank the Host field at the upstream.
  const auto scheme = head.target.find("://");
  if (scheme == std::string_view::npos) return State::malformed;
  const auto path = head.target.find('/', scheme + 3);
  head.target = path == std::string_view::npos ? "/" : head.target.substr(path);
  return state;
}

State HeadReader::read_reply(std::string_view& input, Head& head, bool to_head_request) {
  const auto state = read<false>(input, head);
  if (state != State::done) return state;
  const bool bodiless =
      to_head_request || head.status < 200 || head.status == 204 || head.status == 304;
  if (head.status == 101 || (!bodiless && head.framing == Framing::none)) {
    head.framing = Framing::until_close;
    head.keep_alive = false;
  } else if (bodiless) {
    head.framing = Framing::none;
  }
  return state;
}

Head parse_request(std::string_view bytes) {
  Head head;
  if (HeadReader().read_request(bytes, head) != State::done) head.fields.clear();
  return head;
}

Head parse_reply(std::string_view bytes) {
  Head head;
  if (HeadReader().read_reply(bytes, head, false) != State::done) head.fields.clear();
  return head;
}

bool is_safe_method(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

bool is_idempotent(const Head& request) {
  return is_safe_method(request.method) || request.method == "PUT" || request.method == "DELETE";
}

bool signs_in_connection(const Head& request) {
  return std::ranges::any_of(request.fields, [](const Field& field) {
    return is_any(field.name, {"authorization", "proxy-authorization"}) &&
           is_any(field.value.substr(0, field.value.find(' ')), {"ntlm", "negotiate", "kerberos"});
  });
}

void write_forwarded(const Head& request, std::string_view host, std::string& out) {
  out.append(request.method).append(" ").append(request.target);
  out.append(request.http10 ? " HTTP/1.0\r\nHost: " : " HTTP/1.1\r\nHost: ");
  out.append(host).append("\r\n");
  const auto connection = request.field("connection");
  const bool names_fields = !connection.empty() && !equal_nocase(connection, "keep-alive");
  for (const auto& field : request.fields) {
    if (is_any(field.name, {"host", "connection", "keep-alive", "proxy-connection"})) continue;
    if (equal_nocase(field.name, "upgrade")) {
      if (!request.upgrade) continue;
      out += "Connection: Upgrade\r\n";
    } else if (names_fields && lists(connection, field.name) &&
               !is_any(field.name, {"content-length", "transfer-encoding"})) {
      continue;
    }
    out += line_of(request, field);
  }
  out += "\r\n";
}

std::string head_without(const Head& head, std::initializer_list<std::string_view> names) {
  std::string out(head.raw.substr(0, head.raw.find('\n') + 1));
  for (const auto& field : head.fields)
    if (!is_any(field.name, names)) out += line_of(head, field);
  return out;
}

std::string head_for_events(const Head& reply) {
  return head_without(reply, {"content-length", "content-type", "transfer-encoding", "connection",
                              "keep-alive"}) +
         "Content-Type: " +
         std::string(has_binary_events(reply) ? binary_events_type : "text/event-stream") +
         "\r\nConnection: close\r\n\r\n";
}

std::string closing_head(const Head& reply) {
  return head_without(reply, {"connection", "keep-alive"}) + "Connection: close\r\n\r\n";
}

std::string head_for_new_body(const Head& reply) {
  return head_without(
      reply, {"content-length", "transfer-encoding", "content-encoding", "trailer", "x-amz-crc32",
              "x-amz-checksum-crc32", "x-amz-checksum-crc32c", "x-amz-checksum-crc64nvme",
              "x-amz-checksum-sha1", "x-amz-checksum-sha256"});
}

}  // namespace squall::protocols

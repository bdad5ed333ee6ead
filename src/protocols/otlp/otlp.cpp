#include "protocols/spans.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <protozero/pbf_reader.hpp>

#include "base/text.h"

namespace squall::protocols {
namespace {

namespace bj = boost::json;
using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr int status_error = 2;

struct Span {
  std::string trace;
  bool has_parent = false;
  bool failed = false;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

void add_if_root(const Span& span, std::vector<RootSpan>& roots) {
  const auto nanoseconds = span.end > span.start ? span.end - span.start : 0;
  const auto took = std::min<std::uint64_t>(nanoseconds / 1000, Duration(24h).count());
  if (!span.has_parent && span.trace.size() == 32)
    roots.push_back({span.trace, span.failed, Duration(took)});
}

template <class Visit>
void each_message(pbf_reader message, protozero::pbf_tag_type field, Visit visit) {
  while (message.next(field, Wire::length_delimited)) visit(message.get_message());
}

// Field numbers are those of opentelemetry/proto/trace/v1/trace.proto.
Span read_span(pbf_reader message) {
  using protozero::tag_and_type;
  Span span;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, Wire::length_delimited):
        for (const char byte : message.get_bytes().substr(0, 17))
          span.trace += fmt::format("{:02x}", static_cast<unsigned char>(byte));
        break;
      case tag_and_type(4, Wire::length_delimited):
        span.has_parent = !message.get_view().empty();
        break;
      case tag_and_type(7, Wire::fixed64): span.start = message.get_fixed64(); break;
      case tag_and_type(8, Wire::fixed64): span.end = message.get_fixed64(); break;
      case tag_and_type(15, Wire::length_delimited):
        for (auto status = message.get_message(); status.next(3, Wire::varint);)
          span.failed = status.get_enum() == status_error;
        break;
      default: message.skip();
    }
  }
  return span;
}

const bj::value& member(const bj::value& value, std::string_view key) {
  static const bj::value none;
  const auto* found = value.is_object() ? value.get_object().if_contains(key) : nullptr;
  return found == nullptr ? none : *found;
}

const bj::array& items(const bj::value& value, std::string_view key) {
  static const bj::array none;
  return member(value, key).is_array() ? member(value, key).get_array() : none;
}

std::string_view text(const bj::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

// 64-bit numbers are strings, though some senders write them bare.
std::uint64_t number(const bj::value& value) {
  bj::error_code error;
  return parse_number<std::uint64_t>(text(value)).value_or(value.to_number<std::uint64_t>(error));
}

}  // namespace

std::optional<std::vector<RootSpan>> roots_in_protobuf(std::string_view body) {
  std::vector<RootSpan> roots;
  try {
    each_message(pbf_reader(body.data(), body.size()), 1, [&](pbf_reader resource) {
      each_message(resource, 2, [&](pbf_reader scope) {
        each_message(scope, 2, [&](pbf_reader span) { add_if_root(read_span(span), roots); });
      });
    });
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return roots;
}

std::optional<std::vector<RootSpan>> roots_in_json(std::string_view body) {
  bj::error_code error;
  const auto document = bj::parse(body, error);
  if (error || !document.is_object()) return std::nullopt;
  std::vector<RootSpan> roots;
  for (const auto& resource : items(document, "resourceSpans")) {
    for (const auto& scope : items(resource, "scopeSpans")) {
      for (const auto& span : items(scope, "spans")) {
        const auto& code = member(member(span, "status"), "code");
        add_if_root(
            {lower(text(member(span, "traceId"))), !text(member(span, "parentSpanId")).empty(),
             number(code) == status_error || text(code) == "STATUS_CODE_ERROR",
             number(member(span, "startTimeUnixNano")), number(member(span, "endTimeUnixNano"))},
            roots);
      }
    }
  }
  return roots;
}

}  // namespace squall::protocols

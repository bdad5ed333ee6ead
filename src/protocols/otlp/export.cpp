#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/version.h"
#include "protocols/span_export.h"

namespace squall::protocols {
namespace span_writing {
namespace {

using boost::json::array;
using boost::json::object;

constexpr int kind_internal = 1;
constexpr int code_unset = 0;
constexpr int code_error = 2;

array attributes_of(const std::vector<std::pair<std::string, std::string>>& pairs) {
  array list;
  for (const auto& [key, text] : pairs)
    list.push_back(object{{"key", key}, {"value", object{{"stringValue", text}}}});
  return list;
}

// OTLP's JSON has 64-bit numbers as text.
std::string unix_nanoseconds(std::chrono::sys_time<Duration> time) {
  return std::to_string(std::chrono::nanoseconds(time.time_since_epoch()).count());
}

object written(const OwnSpan& span) {
  return {{"traceId", span.trace},
          {"spanId", span.id},
          {"parentSpanId", span.parent},
          {"name", span.name},
          {"kind", kind_internal},
          {"startTimeUnixNano", unix_nanoseconds(span.start)},
          {"endTimeUnixNano", unix_nanoseconds(span.start + span.took)},
          {"attributes", attributes_of(span.attributes)},
          {"status", object{{"code", span.failed ? code_error : code_unset}}}};
}

}  // namespace
}  // namespace span_writing

std::string span_export(std::span<const OwnSpan> spans) {
  using boost::json::array;
  using boost::json::object;
  array list;
  for (const auto& span : spans) list.push_back(span_writing::written(span));
  const object scope{{"scope", object{{"name", "squall"}}}, {"spans", list}};
  const auto service = span_writing::attributes_of(
      {{"service.name", "squall"}, {"service.version", std::string(version())}});
  const object resource{{"resource", object{{"attributes", service}}},
                        {"scopeSpans", array(1, scope)}};
  return boost::json::serialize(object{{"resourceSpans", array(1, resource)}});
}

}  // namespace squall::protocols

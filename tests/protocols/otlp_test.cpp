#include "protocols/spans.h"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

namespace squall::protocols {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Optional;

const std::string trace = "abababababababababababababababab";

struct Sent {
  std::string trace_id = std::string(16, '\xab');
  std::string parent;
  int status = 0;
  std::uint64_t start = 1'000'000'000;
  std::uint64_t end = 1'250'000'000;
};

// Field numbers are those of opentelemetry/proto/trace/v1/trace.proto.
std::string protobuf_export(const std::vector<Sent>& spans) {
  std::string bytes;
  protozero::pbf_writer request(bytes);
  for (const auto& sent : spans) {
    protozero::pbf_writer resource(request, 1);
    resource.add_string(3, "a schema URL");
    protozero::pbf_writer scope(resource, 2);
    protozero::pbf_writer span(scope, 2);
    span.add_bytes(1, sent.trace_id);
    span.add_bytes(4, sent.parent);
    span.add_string(5, "schedule");
    span.add_fixed64(7, sent.start);
    span.add_fixed64(8, sent.end);
    protozero::pbf_writer(span, 15).add_enum(3, sent.status);
    span.add_fixed32(16, 1);
  }
  return bytes;
}

std::string json_export(const std::string& fields, const std::string& id = trace) {
  return R"({"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": ")" + id + "\", " + fields +
         "}]}]}]}";
}

auto one_root(bool failed, Duration took) {
  return Optional(ElementsAre(FieldsAre(trace, failed, took)));
}

TEST(OtlpProtobuf, GivesRootsAndPassesOverChildren) {
  EXPECT_THAT(
      roots_in_protobuf(protobuf_export({{.status = 1}, {.parent = "12345678"}, {.status = 2}})),
      Optional(ElementsAre(FieldsAre(trace, false, 250ms), FieldsAre(trace, true, 250ms))));
  EXPECT_THAT(roots_in_protobuf(""), Optional(IsEmpty()));
}

TEST(OtlpProtobuf, PassesOverATraceIdOfTheWrongSize) {
  for (const std::size_t size : {0, 15, 17, 4000})
    EXPECT_THAT(roots_in_protobuf(protobuf_export({{.trace_id = std::string(size, 'x')}})),
                Optional(IsEmpty()));
}

TEST(OtlpProtobuf, BoundsTheTimeOfABrokenClock) {
  EXPECT_THAT(roots_in_protobuf(protobuf_export({{.end = 1}})), one_root(false, 0s));
  EXPECT_THAT(roots_in_protobuf(protobuf_export({{.end = UINT64_MAX}})), one_root(false, 24h));
}

TEST(OtlpProtobuf, RefusesEveryTruncation) {
  const auto whole = protobuf_export({{}});
  for (std::size_t size = 1; size < whole.size(); ++size)
    EXPECT_FALSE(roots_in_protobuf(whole.substr(0, size))) << size;
  EXPECT_FALSE(roots_in_protobuf(std::string(20, '\xff')));
}

TEST(OtlpProtobuf, GivesNoMalformedRootWhicheverByteIsChanged) {
  const auto whole = protobuf_export({{}});
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      auto changed = whole;
      changed[at] = static_cast<char>(byte);
      for (const auto& root : roots_in_protobuf(changed).value_or(std::vector<RootSpan>{}))
        ASSERT_TRUE(root.trace.size() == 32 && root.took >= 0s && root.took <= 24h) << at;
    }
  }
}

TEST(OtlpJson, ReadsNumbersAndCodesInBothSpellings) {
  EXPECT_THAT(roots_in_json(json_export(R"("startTimeUnixNano": "1700000000000000000",
      "endTimeUnixNano": "1700000000002000000", "status": {"code": 2})")),
              one_root(true, 2ms));
  EXPECT_THAT(roots_in_json(json_export(R"("startTimeUnixNano": 1000000,
      "endTimeUnixNano": 3000000, "status": {"code": "STATUS_CODE_ERROR"})")),
              one_root(true, 2ms));
  EXPECT_THAT(roots_in_json(json_export(R"("parentSpanId": "", "status": {"code": 1})",
                                        "ABABABABABABABABABABABABABABABAB")),
              one_root(false, 0s));
}

TEST(OtlpJson, PassesOverChildrenAndStrangeShapes) {
  for (const auto& body :
       {json_export(R"("parentSpanId": "0123456789abcdef")"), json_export(R"("name": "x")", "ab"),
        std::string("{}"), std::string(R"({"resourceSpans": [1, null, {"scopeSpans": "x"}]})")})
    EXPECT_THAT(roots_in_json(body), Optional(IsEmpty())) << body;
  EXPECT_THAT(roots_in_json(json_export(R"("status": [], "endTimeUnixNano": -1.5)")),
              one_root(false, 0s));
}

TEST(OtlpJson, RefusesWhatIsNoJsonObject) {
  for (const auto& body : {std::string(), std::string("[]"), std::string(R"({"resourceSpans": [)"),
                           std::string("{\"\xff\": 1}"), R"({"a": )" + std::string(100'000, '[')})
    EXPECT_FALSE(roots_in_json(body)) << body.substr(0, 20);
}

}  // namespace
}  // namespace squall::protocols

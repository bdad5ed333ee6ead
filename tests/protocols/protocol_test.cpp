#include "protocols/protocol.h"

#include <gmock/gmock.h>

#include "protocols/detect.h"

namespace squall::protocols {
namespace {

TEST(ProtocolTable, FindsEachRowByItsNameAndNoOther) {
  for (const auto* protocol : Protocol::all()) EXPECT_EQ(Protocol::named(protocol->name), protocol);
  EXPECT_EQ(Protocol::named("Redis"), Protocol::named("redis"));
  EXPECT_EQ(Protocol::named("gopher"), nullptr);
  EXPECT_EQ(Protocol::named(""), nullptr);
}

TEST(ProtocolTable, EachRowHasTheHooksThatItsTraitsPromise) {
  for (const auto* protocol : Protocol::all()) {
    SCOPED_TRACE(protocol->name);
    EXPECT_FALSE(protocol->description.empty());
    EXPECT_EQ(protocol->schemes.plain.empty(), protocol->on_machine());
    EXPECT_EQ(protocol->describe_request != nullptr, protocol->over_http);
    EXPECT_EQ(protocol->describe_reply != nullptr, protocol->over_http);
    EXPECT_EQ(protocol->refuse != nullptr, protocol->over_http);
    EXPECT_EQ(protocol->make_broker_client != nullptr, protocol->holds_queues);
    EXPECT_EQ(protocol->make_codec != nullptr,
              (!protocol->over_http && !protocol->on_machine()) || protocol->over_stdio);
    EXPECT_EQ(protocol->model_apis.empty(), !protocol->model_api);
  }
}

TEST(ProtocolTable, ARowWithNoTraitsIsNotHttpAndSharesItsConnections) {
  const Protocol unknown{.name = "gopher"};
  EXPECT_FALSE(unknown.over_http);
  EXPECT_TRUE(unknown.shared_connections);
}

TEST(ProtocolTable, ListsTheRowsThatHaveATrait) {
  EXPECT_EQ(names_with(&Protocol::over_stdio), "mcp");
  EXPECT_EQ(names_with(&Protocol::model_api), "openai, anthropic, gemini or bedrock");
}

TEST(Detection, GivesAUrlTheDefaultPortOfItsScheme) {
  for (const auto& [text, port, tls] :
       {std::tuple("http://a.test", 80, false), std::tuple("https://a.test", 443, true),
        std::tuple("redis://a.test", 6379, false), std::tuple("rediss://a.test", 6379, true),
        std::tuple("amqp://a.test", 5672, false), std::tuple("amqps://a.test", 5671, true),
        std::tuple("gopher://a.test", 0, false)}) {
    const auto url = parse_any_url(text).value();
    EXPECT_EQ(url.address.port, port) << text;
    EXPECT_EQ(url.tls(), tls) << text;
    EXPECT_EQ(url.text(), text);
  }
}

TEST(Detection, ReadsAVariablesNameOnlyWhereTheSchemeFits) {
  EXPECT_EQ(protocol_of_variable("GROQ_BASE_URL", "https")->name, "openai");
  EXPECT_EQ(protocol_of_variable("NOTES_MCP_URL", "http")->name, "mcp");
  EXPECT_EQ(protocol_of_variable("MCP_CACHE_URL", "redis")->name, "redis");
  EXPECT_EQ(protocol_of_variable("CALENDAR_URL", "http")->name, "http");
  EXPECT_EQ(protocol_of_variable("OPENAI_BASE_URL", "gopher"), nullptr);
}

}  // namespace
}  // namespace squall::protocols

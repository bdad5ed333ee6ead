#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "base/json_fields.h"
#include "base/text.h"
#include "gateway/api.h"
#include "plan/yaml.h"

namespace squall::gateway {
namespace {

using plan::yaml::Node;
using Names = std::set<std::string>;

std::string source(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(SQUALL_SOURCE_DIR "/" + path).rdbuf();
  return text.str();
}

const Node& at(const Node& map, const std::string& key) {
  if (const auto* found = map.find(key)) return *found;
  throw std::runtime_error("docs/openapi.yaml has no " + key + " under " + map.name);
}

Names keys_of(const Node& map) {
  Names names;
  for (const auto& key : map.keys) names.insert(key.text);
  return names;
}

// The text between each `opening` and the `closing` that follows it.
Names each_between(const std::string& text, const std::string& opening, const char* closing) {
  Names found;
  for (auto from = text.find(opening); from != std::string::npos; from = text.find(opening, from)) {
    from += opening.size();
    found.insert(text.substr(from, text.find(closing, from) - from));
  }
  return found;
}

Names documented_routes(const Node& paths) {
  Names routes;
  for (const auto& path : keys_of(paths)) {
    auto pattern = path;
    for (const auto& parameter : each_between(path, "{", "}"))
      pattern = replace_all(pattern, fmt::format("{{{}}}", parameter), "*");
    for (const auto& method : keys_of(at(paths, path)))
      routes.insert(upper(method) + " " + pattern);
  }
  return routes;
}

// JSON is YAML, so one reader does for both.
template <class Body>
Node written(const Body& body) {
  return plan::yaml::parse(json::to_text(body), "the body");
}

TEST(OpenApi, HasExactlyTheRoutesAndFieldsOfTheAdminApi) {
  const auto document = plan::yaml::parse(source("docs/openapi.yaml"), "docs/openapi.yaml");

  Names routes;
  for (const auto& route : each_between(source("src/gateway/admin.cpp"), "(is(\"", "\")"))
    routes.insert(replace_all(route, "\", \"", " "));
  EXPECT_EQ(documented_routes(at(document, "paths")), routes);

  const auto state = written(State{.dependencies = {{}}});
  const std::vector<std::pair<std::string, Node>> bodies{
      {"Request", written(Request{})},
      {"Arming", written(Arming{})},
      {"ArmedState", written(ArmedState{})},
      {"State", state},
      {"DependencyState", at(state, "dependencies").items.at(0)},
      {"RoutingState", written(RoutingState{})},
      {"Halted", written(Halted{})},
      {"Keys", written(Keys{})},
      {"TaskIds", written(TaskIds{})},
      {"Failure", written(Failure{})}};
  const auto& schemas = at(at(document, "components"), "schemas");
  Names compared;
  for (const auto& [name, body] : bodies) {
    compared.insert(name);
    EXPECT_EQ(keys_of(at(at(schemas, name), "properties")), keys_of(body)) << name;
  }
  EXPECT_EQ(keys_of(schemas), compared);
  EXPECT_EQ(each_between(source("src/gateway/api.h"), "\nstruct ", " "), compared);
}

}  // namespace
}  // namespace squall::gateway

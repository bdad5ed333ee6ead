#include <fmt/core.h>

#include <algorithm>

#include "loader/sections.h"

namespace squall::loader {
namespace {

using protocols::Protocol;
using yaml::Node;

const Protocol& read_protocol(const yaml::Map& dependency, Values& values) {
  std::vector<std::string> names;
  for (const auto* protocol : Protocol::all()) names.emplace_back(protocol->name);
  const auto& node = dependency.need("protocol", "add one of: " + join(names, ", "));
  return *Protocol::all()[values.choice(node, "protocol", names)];
}

bool same_socket(const Address& a, const Address& b) {
  const auto host = [](const Address& one) {
    return equal_nocase(one.host, "localhost") ? "127.0.0.1" : lower(one.host);
  };
  return a.port != 0 && a.port == b.port && host(a) == host(b);
}

bool overlap(const Address& a, const Address& b) {
  return same_socket(a, b) ||
         (a.port != 0 && a.port == b.port && (a.host == "0.0.0.0" || b.host == "0.0.0.0"));
}

void read_env(const Node& env, Values& values, const Declared& declared, Dependency& dependency) {
  for (const auto* node : yaml::one_or_many(env)) {
    const auto name = node->is_scalar() && !contains(node->text, "$") ? values.text(*node) : "";
    if (!is_variable_name(name))
      yaml::wrong_type(*node, "a variable's name, or a list of names",
                       "write it like env: CALENDAR_URL, without a $");
    const auto refuse_in = [&](const Dependency& other) {
      if (std::ranges::find(other.env, name) != other.env.end())
        fail(node->place, fmt::format("{} already gets the URL of \"{}\"", name, other.name),
             "a variable can hold one URL");
    };
    std::ranges::for_each(declared.dependencies, refuse_in);
    refuse_in(dependency);
    dependency.env.push_back(name);
  }
}

Replay read_replay(const Node& node, Values& values) {
  if (!node.is_map()) return {values.path(node)};
  const yaml::Map map(node, "\"replay\"", "file unrecorded");
  Replay replay{values.path(map.need("file"))};
  if (const auto* unrecorded = map.find("unrecorded"))
    replay.unrecorded = values.word<Replay::Unrecorded>(*unrecorded, "choice");
  return replay;
}

Dependency read_dependency(const Node& key, const Node& node, Use use, Values& values,
                           Declared& declared) {
  Dependency dependency{.name = read_name(key)};
  if (equal_nocase(dependency.name, "task") || equal_nocase(dependency.name, "agent"))
    fail(key.place, as_written(key) + " is a reserved name", "call the dependency something else");
  const yaml::Map map(node, "a dependency",
                      "protocol upstream command env listen tls ca intercept replay");
  const auto& protocol = read_protocol(map, values);
  dependency.protocol = &protocol;
  if (const auto* env = map.find("env")) read_env(*env, values, declared, dependency);
  if (!protocol.over_stdio)
    map.refuse("command",
               fmt::format("only a dependency whose protocol is {} has a \"command\"",
                           protocols::names_with(&Protocol::over_stdio)),
               "start anything else under \"services\", and give its \"upstream\" here");
  if (!protocol.model_api)
    map.refuse("replay", "only a model's replies can be replayed", "remove it");
  if (const auto* command = map.find("command")) {
    for (const auto* key : {"upstream", "listen", "tls", "ca", "intercept"})
      map.refuse(key, fmt::format("a stdio server has no \"{}\"", key),
                 "remove it, or remove \"command\"");
    dependency.command = values.command(*command);
    return dependency;
  }
  dependency.upstream = values.url(map.need("upstream"), protocol.schemes);
  if (const auto* replay = map.find("replay")) dependency.replay = read_replay(*replay, values);
  if (!protocol.over_http)
    map.refuse("intercept", "a broker's client does not use an HTTP proxy",
               "give the agent squall's URL with \"env\" or \"listen\"");
  if (const auto* intercept = map.find("intercept"))
    dependency.intercept = values.boolean(*intercept);
  if (use == Use::serve)
    map.need("listen",
             fmt::format("give {} an address for agents to call, such as listen: 127.0.0.1:9100",
                         dependency.name));
  if (const auto* listen = map.find("listen")) {
    dependency.listen = read_listen(*listen, values, declared);
    if (same_socket(*dependency.listen, dependency.upstream.address))
      fail(listen->place, "\"listen\" is the upstream's own address",
           "squall stands in front of the upstream, on another port");
    declared.listeners.emplace_back(*dependency.listen, listen);
  }
  if (const auto* tls = map.find("tls")) dependency.tls = values.certificate(*tls);
  if (!dependency.upstream.tls())
    map.refuse("ca", "\"ca\" has no effect on an upstream without TLS",
               fmt::format("remove it, or use {}://", protocol.schemes.tls));
  if (const auto* ca = map.find("ca")) dependency.ca = values.path(*ca);
  return dependency;
}

// API references write /events/{id}, /events/:id or /events/<int:id>.
std::string with_stars_for_parameters(std::string_view path) {
  static const Regex bracketed(R"(\{+ ?[\w.:-]+ ?\}+|<[\w:-]+>)");
  static const Regex after_colon(R"(/:[A-Za-z_]\w*)");
  return after_colon.replace(bracketed.replace(path, "*"), "/*");
}

}  // namespace

void read_dependencies(const Node& dependencies, Use use, Values& values, Declared& declared) {
  if (!dependencies.is_map())
    yaml::wrong_type(dependencies, "a map of names to dependencies",
                     "write calendar: {protocol: http, upstream: URL}");
  for (std::size_t i = 0; i < dependencies.keys.size(); ++i)
    declared.dependencies.push_back(
        read_dependency(dependencies.keys[i], dependencies.items[i], use, values, declared));
}

Address read_listen(const Node& node, Values& values, const Declared& declared) {
  auto address = values.address(node);
  for (const auto& [taken, by] : declared.listeners)
    if (overlap(address, taken))
      fail(node.place, fmt::format("this address is also taken on line {}", by->place.line()),
           "give each listener a port of its own");
  return address;
}

void no_such_dependency(const Node& node, std::string_view name, const Declared& declared) {
  std::vector<std::string> names;
  names.reserve(declared.dependencies.size());
  for (const auto& dependency : declared.dependencies) names.push_back(dependency.name);
  if (node.name == "target" && nearest_word(name, {"task"})) names.emplace_back("task");
  const Node first_word{.text = CallPattern::parse(node.text).dependency};
  fail(node.place, "no dependency is called " + as_written(first_word),
       names.empty() ? "declare it under \"dependencies\"" : yaml::suggest(name, names));
}

CallPattern read_pattern(const Node& node, Values& values, const Declared& declared) {
  if (!node.is_scalar())
    yaml::wrong_type(node, "a call pattern", "write it like calendar POST /events");
  auto pattern = parse_call_pattern(values.nonempty_text(node));
  bool named = false;
  bool all_http = true;
  for (const auto& dependency : declared.dependencies) {
    if (!glob_matches(pattern.dependency, dependency.name)) continue;
    named = true;
    all_http = all_http && dependency.protocol->names_calls_by_url();
  }
  if (!named) no_such_dependency(node, pattern.dependency, declared);
  if (pattern.verb.starts_with('/'))
    fail(node.place, "this pattern has a path where its verb belongs",
         "write DEPENDENCY VERB PATH, with * for any verb");
  if (all_http && contains(pattern.path, "?"))
    fail(node.place, "a call's name has no query, so this pattern would never match",
         "end the path before the ?");
  if (all_http && !pattern.path.empty() && pattern.path.find_first_of("/*") != 0)
    fail(node.place, "an HTTP path starts with /", "write it like calendar POST /events");
  if (all_http) pattern.path = with_stars_for_parameters(pattern.path);
  return pattern;
}

}  // namespace squall::loader

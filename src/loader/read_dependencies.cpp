#include <fmt/core.h>

#include <algorithm>

#include "loader/sections.h"
#include "protocols/detect.h"

namespace squall::loader {
namespace {

using protocols::Protocol;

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

std::string read_url_variable(const Node& node, Values& values, const Loading& loading) {
  auto name = node.is_scalar() && !contains(node.text, "$") ? values.text(node) : "";
  if (!is_variable_name(name))
    yaml::wrong_type(node, "a variable's name, or a list of names",
                     "write it like env: CALENDAR_URL, without a $");
  for (const auto& other : loading.plan.dependencies)
    if (std::ranges::count(other.env, name) > 0)
      fail(node.place, fmt::format("{} already gets the URL of \"{}\"", name, other.name),
           "a variable can hold one URL");
  return name;
}

KeyRow protocol_key(const Protocol*& protocol) {
  Words words;
  std::vector<std::string> names;
  for (const auto* each : Protocol::all()) {
    words.emplace_back(each->name, each->description);
    names.emplace_back(each->name);
  }
  const auto read = [&protocol, words](const Node& node, Values& values) {
    protocol = Protocol::named(values.choice(node, "protocol", words));
  };
  return {"protocol",
          {.type = Type::word, .read = read, .words = words},
          "What the dependency speaks.",
          required("add one of: " + join(names, ", "))};
}

KeyTable replay_keys(Replay& replay) {
  static const Meanings<Replay::Unrecorded> choices{
      {Replay::Unrecorded::inconclusive, "It is refused, and the task is not judged."},
      {Replay::Unrecorded::forward, "It goes to the real model."},
      {Replay::Unrecorded::record, "It goes to the real model, and the reply is saved."}};
  return {.what = "\"replay\"",
          .rows = {{"file", as::path(replay.file), "The path of the recording.", required()},
                   {"unrecorded", as::word(replay.unrecorded, "choice", choices),
                    "What becomes of a request that was never recorded."}},
          .shorthand = "file"};
}

KeyRules upstream_rules() {
  auto rules = required("", "command");
  rules.need->unless_key = "protocol";
  for (const auto* protocol : Protocol::all())
    if (protocol->on_machine()) rules.need->has_word.push_back(protocol->name);
  return rules;
}

void refuse_addresses(const Map& map, const Protocol& protocol) {
  for (const auto* key : {"upstream", "env", "listen"})
    map.refuse(key,
               fmt::format("a dependency whose protocol is {} has no \"{}\"", protocol.name, key),
               "remove it");
}

void claim_listener(const Map& map, const Dependency& dependency, Loading& loading) {
  if (loading.use == Use::serve && !dependency.is_local())
    map.need("listen",
             fmt::format("give {} an address for agents to call, such as listen: 127.0.0.1:9100",
                         dependency.name));
  if (!dependency.listen) return;
  if (same_socket(*dependency.listen, dependency.upstream.address))
    fail(map.need("listen").place, "\"listen\" is the upstream's own address",
         "squall stands in front of the upstream, on another port");
  loading.listeners.emplace_back(*dependency.listen, map.find("listen"));
}

KeyRules front_rules(const Dependency& dependency) {
  return only_if(
      [&] { return dependency.protocol->splits_by_header(); },
      "a proxy cannot split these calls by task, as they carry no task's key in an HTTP header",
      "remove \"front\". To test this dependency, give the agent its \"listen\" address, and all "
      "its calls pass through squall");
}

void finish_dependency(const Map& map, const Dependency& dependency, Loading& loading) {
  if (dependency.protocol->on_machine()) refuse_addresses(map, *dependency.protocol);
  claim_listener(map, dependency, loading);
  if (dependency.front) {
    check_front(map, *dependency.front, dependency.listen, dependency.upstream);
    loading.listeners.emplace_back(*dependency.front, map.find("front"));
  }
  if (dependency.tls && !dependency.tls->client_ca.empty() &&
      dependency.protocol->negotiated_tls != nullptr)
    fail(map.need("tls").place,
         "a client of this protocol may do without TLS, so \"client_ca\" would keep nobody out",
         "remove it, and keep the listener private");
}

KeyTable certificate_keys(std::string what, Certificate& certificate) {
  return {std::move(what),
          {{"cert", as::path(certificate.cert), "The path of the certificate chain, in PEM.",
            required()},
           {"key", as::path(certificate.key), "The path of its private key, in PEM.", required()}}};
}

KeyTable dependency_keys(std::string name, Loading& loading) {
  auto& dependency = loading.plan.dependencies.emplace_back(Dependency{.name = std::move(name)});
  const auto variable = [&](Values& values, const Node& node) {
    return read_url_variable(node, values, loading);
  };
  const auto upstream = [&](Values& values, const Node& node) {
    if (dependency.protocol->bare_addresses)
      if (auto address = parse_address(trim(values.text(node))); address && address->port != 0)
        return Url{.scheme = "http", .address = std::move(*address), .bare = true};
    if (!dependency.protocol->address_variables.empty())
      if (auto url =
              protocols::first_of_addresses(*dependency.protocol, trim(values.nonempty_text(node))))
        return *url;
    return dependency.protocol->on_machine() ? Url{}
                                             : values.url(node, dependency.protocol->schemes);
  };
  const auto has_tls = [&] {
    return dependency.upstream.tls() || dependency.protocol->negotiated_tls != nullptr;
  };
  return {"a dependency",
          {protocol_key(dependency.protocol),
           {"env", as::value(Type::variable, dependency.env, variable),
            "The variable, or variables, that give the agent squall's URL."},
           {"command",
            as::command(dependency.command),
            "Starts a stdio server, in place of upstream.",
            {.only_if = {[&] { return dependency.protocol->over_stdio; },
                         "only a dependency whose protocol is " +
                             protocols::names_with(&Protocol::over_stdio) + " has a \"command\"",
                         "start anything else under \"services\", and give its \"upstream\" here"},
             .excludes = {"upstream listen front tls ca client_cert intercept",
                          "a stdio server has no \"{}\"", "remove it, or remove \"command\""}}},
           {"upstream", as::value(Type::url, dependency.upstream, upstream),
            "The real URL, which squall stands in front of.", upstream_rules()},
           {"replay", as::map([&] { return replay_keys(dependency.replay.emplace()); }),
            "For a model: a file of recorded replies, given in its place.",
            only_if([&] { return dependency.protocol->model_api; },
                    "only a model's replies can be replayed", "remove it")},
           {"intercept", as::boolean(dependency.intercept),
            "Reach a hard-coded host through the proxy variables.",
            only_if([&] { return dependency.protocol->over_http; },
                    "a client of this protocol does not use an HTTP proxy",
                    "give the agent squall's URL with \"env\" or \"listen\"")},
           {"listen", listen_value(dependency.listen, loading),
            "squall's address, which serve needs. Default: a free loopback port."},
           {"front", listen_value(dependency.front, loading),
            "The address at which the proxy of squall route listens for the agent.",
            front_rules(dependency)},
           {"tls", certificate_value(dependency.tls),
            "The files with which squall's listener speaks TLS.",
            only_if(
                [&] {
                  return !dependency.protocol->schemes.tls.empty() ||
                         dependency.protocol->negotiated_tls != nullptr;
                },
                "squall does not end TLS for this protocol",
                "remove it; the client's own TLS passes through")},
           {"ca", as::path(dependency.ca), "A PEM file of extra roots, to verify a TLS upstream.",
            only_if(has_tls, "\"ca\" has no effect on an upstream without TLS",
                    "remove it, or give the upstream a URL with TLS")},
           {"client_cert", client_certificate_value(dependency.client_cert),
            "The certificate that squall shows to a TLS upstream.",
            only_if(has_tls, "\"client_cert\" has no effect on an upstream without TLS",
                    "remove it, or give the upstream a URL with TLS")}},
          [&](const Map& map) { finish_dependency(map, dependency, loading); }};
}

void read_dependencies(const Node& node, Values& values, Loading& loading) {
  if (!node.is_map())
    yaml::wrong_type(node, "a map of names to dependencies",
                     "write calendar: {protocol: http, upstream: URL}");
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    const auto& key = node.keys[i];
    if (equal_nocase(read_name(key), "task") || equal_nocase(key.text, "agent"))
      fail(key.place, as_written(key) + " is a reserved name",
           "call the dependency something else");
    dependency_keys(key.text, loading).read(node.items[i], values);
  }
}

// API references write /events/{id}, /events/:id or /events/<int:id>.
std::string with_stars_for_parameters(std::string_view path) {
  static const Regex bracketed(R"(\{+ ?[\w.:-]+ ?\}+|<[\w:-]+>)");
  static const Regex after_colon(R"(/:[A-Za-z_]\w*)");
  return after_colon.replace(bracketed.replace(path, "*"), "/*");
}

}  // namespace

Value dependencies_value(Loading& loading) {
  return {Type::map, Value::Count::by_name,
          [&](const Node& node, Values& values) { read_dependencies(node, values, loading); },
          [&] { return dependency_keys("", loading); }};
}

Value certificate_value(std::optional<Certificate>& certificate) {
  return as::map([&] {
    auto table = certificate_keys("\"tls\"", certificate.emplace());
    table.rows.push_back({"client_ca", as::path(certificate->client_ca),
                          "A PEM file of roots. Each client must show a certificate from them."});
    return table;
  });
}

Value client_certificate_value(std::optional<Certificate>& certificate) {
  return as::map([&] { return certificate_keys("\"client_cert\"", certificate.emplace()); });
}

void check_front(const Map& map, const Address& front, const std::optional<Address>& listen,
                 const Url& upstream) {
  const auto& place = map.need("front").place;
  if (!listen || listen->port == 0 || front.port == 0)
    fail(place, "\"front\" needs \"listen\", and each needs a port above 0",
         "the proxy listens at \"front\", and sends squall's share to \"listen\"");
  if (overlap(front, *listen) || same_socket(front, upstream.address))
    fail(place, "\"front\" is the address of squall's listener, or of the upstream",
         "the proxy stands before both, on a port of its own");
  map.refuse("tls", "the proxy at \"front\" speaks plain HTTP to squall",
             "remove \"tls\", and keep both addresses private");
}

Value listen_value(std::optional<Address>& address, const Loading& loading) {
  return as::value(Type::address, address, [&](Values& values, const Node& node) {
    auto wanted = values.address(node);
    for (const auto& [taken, by] : loading.listeners)
      if (overlap(wanted, taken))
        fail(node.place, fmt::format("this address is also taken on line {}", by->place.line()),
             "give each listener a port of its own");
    return wanted;
  });
}

void no_such_dependency(const Node& node, std::string_view name, const Loading& loading) {
  std::vector<std::string> names;
  names.reserve(loading.plan.dependencies.size());
  for (const auto& dependency : loading.plan.dependencies) names.push_back(dependency.name);
  if (node.name == "target" && nearest_word(name, {"task"})) names.emplace_back("task");
  const Node first_word{.text = CallPattern::parse(node.text).dependency};
  fail(node.place, "no dependency is called " + as_written(first_word),
       names.empty() ? "declare it under \"dependencies\"" : yaml::suggest(name, names));
}

CallPattern read_pattern(const Node& node, Values& values, const Loading& loading) {
  if (!node.is_scalar())
    yaml::wrong_type(node, "a call pattern", "write it like calendar POST /events");
  auto pattern = parse_call_pattern(values.nonempty_text(node));
  bool named = false;
  bool all_http = true;
  for (const auto& dependency : loading.plan.dependencies) {
    if (!glob_matches(pattern.dependency, dependency.name)) continue;
    named = true;
    all_http = all_http && dependency.protocol->names_calls_by_url();
  }
  if (!named) no_such_dependency(node, pattern.dependency, loading);
  if (pattern.verb.starts_with('/'))
    fail(node.place, "this pattern has a path where its verb belongs",
         "write DEPENDENCY VERB PATH, with * for any verb");
  if (contains(node.text, body_mark) && (!pattern.body_regex || pattern.body_regex->found_in("")))
    fail(node.place,
         pattern.body.empty() || pattern.body_regex
             ? "the regular expression after body~ matches the empty text"
             : "the regular expression after body~ does not compile",
         "the syntax is RE2's, as in crm POST /tickets body~urgent");
  if (all_http && contains(pattern.path, "?"))
    fail(node.place, "a call's name has no query, so this pattern would never match",
         "end the path before the ?");
  if (all_http && !pattern.path.empty() && pattern.path.find_first_of("/*") != 0)
    fail(node.place, "an HTTP path starts with /", "write it like calendar POST /events");
  if (all_http) pattern.path = with_stars_for_parameters(pattern.path);
  return pattern;
}

CallPattern read_readable_pattern(const Node& node, Values& values, const Loading& loading) {
  auto pattern = read_pattern(node, values, loading);
  if (const auto* named = loading.plan.dependency(pattern.dependency);
      named != nullptr && !named->protocol->readable)
    fail(node.place,
         fmt::format("squall cannot read the calls to \"{}\", whose protocol is {}", named->name,
                     named->protocol->name),
         "check what the task did there with \"verify\"");
  return pattern;
}

}  // namespace squall::loader

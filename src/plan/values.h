#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"
#include "plan/variables.h"
#include "plan/yaml.h"

namespace squall::plan {

// The words that a key allows, each with its meaning.
using Words = std::vector<std::pair<std::string_view, std::string_view>>;

// Gives nodes their types, with variables expanded. Messages quote only what the file says.
class Values {
 public:
  Values(Environment environment, std::string folder)
      : variables_(std::move(environment)), folder_(std::move(folder)) {}

  std::string text(const yaml::Node& node) { return variables_.expand(node); }
  std::string nonempty_text(const yaml::Node& node);
  // The text of a number and its unit; empty for a map or a list.
  std::string quantity(const yaml::Node& node);
  int integer(const yaml::Node& node, int least, int most = std::numeric_limits<int>::max());
  bool boolean(const yaml::Node& node);
  Duration duration(const yaml::Node& node);
  Duration positive_duration(const yaml::Node& node);
  // In bytes, and bytes a second.
  std::size_t size(const yaml::Node& node, std::size_t least);
  std::size_t bandwidth(const yaml::Node& node);
  Address address(const yaml::Node& node);
  Url url(const yaml::Node& node, const Schemes& schemes);
  Url url(const yaml::Node& node, const Schemes& schemes, std::string_view expanded);
  std::string path(const yaml::Node& node);
  std::string json_pointer(const yaml::Node& node);
  // A method or a header's name.
  std::string http_token(const yaml::Node& node);
  Command command(const yaml::Node& node);
  Pairs env(const yaml::Node& node);
  Pairs headers(const yaml::Node& node);

  // The word that the node holds, in any letter case. `what` is for messages: "mode".
  std::string_view choice(const yaml::Node& node, std::string_view what, const Words& words);

  const Environment& environment() const { return variables_.environment(); }
  std::vector<std::string> secrets() const { return variables_.secrets(); }

 private:
  Variables variables_;
  std::string folder_;
};

// The node's text as the file has it, in quotes, short and without secrets.
std::string as_written(const yaml::Node& node);

// The name of an experiment, dependency or service: safe in a file name and in a URL.
std::string read_name(const yaml::Node& node);

// As parse_duration, but "0" needs no unit.
std::optional<Duration> parse_span(std::string_view text);
// Tasks a second, from "2/s" or "30/min".
std::optional<double> parse_rate(std::string_view text);
// Bytes, from "512", "10KB" or "1.5 MiB"; and bytes a second, from the same with or without "/s".
std::optional<std::size_t> parse_size(std::string_view text);
std::optional<std::size_t> parse_bandwidth(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);
// HOST:PORT, or a port on 127.0.0.1.
std::optional<Address> parse_endpoint(std::string_view text);
CallPattern parse_call_pattern(std::string_view text);

}  // namespace squall::plan

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/source.h"

// A strict YAML reader. Everything here throws UsageError with a place, through fail().
namespace squall::plan::yaml {

// Aliases and merge keys are resolved. A scalar stays text until its reader gives it a type.
struct Node {
  enum class Kind { null, scalar, list, map };
  Kind kind = Kind::null;
  std::string text;
  bool quoted = false;
  std::vector<Node> keys;   // of a map: distinct scalars, one for each of `items`
  std::vector<Node> items;  // of a list, or the values of a map
  std::string name;         // the key that this stands under, for messages
  Place place;

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  const Node* find(std::string_view key) const;
};

// One document, in any encoding of Unicode. An empty one gives a null node.
Node parse(std::string_view bytes, const std::string& file);

// A map whose keys are all known.
class Map {
 public:
  // `what` is for messages: "an experiment". `keys` is separated by spaces; `*` matches any text.
  Map(const Node& node, std::string_view what, std::string_view keys);

  const Node* find(std::string_view key) const { return node_->find(key); }
  const Node& node() const { return *node_; }
  const Node& need(std::string_view key, std::string_view hint = {}) const;
  // Fails at the key, if the map has it.
  void refuse(std::string_view key, std::string_view message, std::string_view hint = {}) const;

 private:
  const Node* node_;
  std::string what_;
};

[[noreturn]] void wrong_type(const Node& node, std::string_view wanted, std::string_view hint = {});
// 1,500 is two different numbers to two readers.
[[noreturn]] void refuse_comma_in_number(const Place& place);
const std::string& text(const Node& node);
const std::vector<Node>& list(const Node& node);
// The items of a list, or else the node itself.
std::vector<const Node*> one_or_many(const Node& node);

// A hint: `did you mean "x"?`, or else the choices.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace squall::plan::yaml

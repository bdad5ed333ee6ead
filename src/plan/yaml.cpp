#include "plan/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "plan/lookalikes.h"
#include "plan/yaml_mistakes.h"

namespace squall::plan::yaml {
namespace {

constexpr std::string_view merge_tag = "tag:yaml.org,2002:merge";  // yq writes `!!merge <<`

Place place_of(const std::shared_ptr<const Source>& source, const YAML::Mark& mark) {
  const auto offset = std::min<std::size_t>(std::max(mark.pos, 0), source->text.size());
  // The end of the file is shown at the end of its last line.
  return {source, offset < source->text.size() ? offset : source->text.find_last_not_of('\n') + 1};
}

// `<<` brings in the keys of other maps. The map's own keys win, then the earlier map's.
void resolve_merge(Node& map) {
  std::set<std::string> seen;
  for (const auto& key : map.keys)
    if (!seen.insert(key.text).second)
      fail(key.place, fmt::format("duplicate key \"{}\"", shorten(key.text, 60)),
           fmt::format("it is also on line {}",
                       std::ranges::find(map.keys, key.text, &Node::text)->place.line()));
  const auto key = std::ranges::find(map.keys, "<<", &Node::text);
  if (key == map.keys.end() || key->quoted) return;
  const auto value = map.items.begin() + (key - map.keys.begin());
  const Node merged = std::move(*value);
  const Place place = key->place;
  map.items.erase(value);
  map.keys.erase(key);
  for (const auto* other : one_or_many(merged)) {
    if (!other->is_map()) fail(place, "\"<<\" merges maps only", "write <<: *anchor");
    for (std::size_t i = 0; i < other->keys.size(); ++i) {
      if (!seen.insert(other->keys[i].text).second) continue;
      map.keys.push_back(other->keys[i]);
      map.items.push_back(other->items[i]);
    }
  }
}

class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  Node take() { return std::move(root_); }
  const Place& document() const { return document_; }
  const std::optional<Place>& last_key() const { return last_key_; }

  void OnDocumentStart(const YAML::Mark& mark) override { document_ = place_of(source_, mark); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(start(Node::Kind::null, mark, "?"), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    auto node = start(Node::Kind::scalar, mark, tag);
    node.text = value;
    node.quoted = tag != "?" && tag != merge_tag;
    if (node.quoted) refuse_open_quote(node.place);
    refuse_lookalike_syntax(node);
    if (value.find('\0') != npos || !is_utf8(value))
      fail(node.place, "an escape here gives a NUL or invalid UTF-8",
           "use single quotes to keep backslashes as they are");
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto place = place_of(source_, mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      fail(place, "this alias is inside its own anchor", "a value cannot contain itself");
    charge(found->second, open_.size(), place);
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open_.push_back({start(Node::Kind::list, mark, tag), anchor, style});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open_.push_back({start(Node::Kind::map, mark, tag), anchor, style});
  }
  void OnMapEnd() override {
    resolve_merge(open_.back().node);
    close();
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    YAML::EmitterStyle::value style;
  };

  Node start(Node::Kind kind, const YAML::Mark& mark, const std::string& tag) {
    Node node{.kind = kind, .place = place_of(source_, mark)};
    if (tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str" && tag != merge_tag)
      fail(node.place, "YAML tags are not supported", "put text that starts with ! in quotes");
    if (!open_.empty() && open_.back().style == YAML::EmitterStyle::Block &&
        kind != Node::Kind::null)
      refuse_tab(node.place);
    charge(node, open_.size(), node.place);
    return node;
  }

  // Each copy that an alias makes counts against the limits.
  void charge(const Node& node, std::size_t depth, const Place& place) {
    if (depth > limits::file_depth)
      fail(place, fmt::format("values are nested more than {} deep", limits::file_depth));
    bytes_ += node.text.size();
    if (++nodes_ > limits::file_nodes || bytes_ > limits::file_expanded_bytes)
      fail(place, "the file is too large once its aliases are expanded",
           fmt::format("the most is {} values and {} MiB", limits::file_nodes,
                       limits::file_expanded_bytes / limits::mib));
    for (const auto& key : node.keys) charge(key, depth + 1, place);
    for (const auto& item : node.items) charge(item, depth + 1, place);
  }

  void close() {
    auto done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.node), done.anchor);
  }

  void check_key(const Node& key) const {
    if (!key.is_scalar()) {
      blame_lookalike(key.place, key.place);
      fail(key.place, "a key must be text", "put a value that starts with {{ in quotes");
    }
    refuse_lookalike_edges(key);
    if (open_.back().style == YAML::EmitterStyle::Flow) refuse_bare_key(key);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    auto& parent = open_.back().node;
    if (parent.is_list()) {
      parent.items.push_back(std::move(node));
    } else if (parent.keys.size() == parent.items.size()) {
      check_key(node);
      last_key_ = node.place;
      parent.keys.push_back(std::move(node));
    } else {
      // yaml-cpp places a missing value at whatever comes next.
      if (node.is_null()) node.place = parent.keys.back().place;
      node.name = shorten(parent.keys.back().text, 60);
      if (node.is_list())
        for (auto& item : node.items) item.name = node.name;
      parent.items.push_back(std::move(node));
    }
  }

  std::shared_ptr<const Source> source_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node root_{.place = {source_, 0}};
  Place document_;
  std::optional<Place> last_key_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

// JSON escapes an emoji as two surrogates, and yaml-cpp wants one code. That is two bytes shorter,
// so spaces after the string keep every place.
std::string without_surrogates(const std::string& text) {
  static const Regex surrogate(R"(\\u[dD][89abAB])");
  if (!surrogate.found_in(text)) return text;
  boost::json::error_code not_json;
  boost::json::parse(text, not_json);
  if (not_json) return text;
  const auto unit = [&](std::size_t at) { return std::stoul(text.substr(at + 2, 4), nullptr, 16); };
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    if (text.compare(at, 2, "\\u") == 0 && (unit(at) & 0xFC00) == 0xD800) {
      result +=
          fmt::format("\\U{:08X}", 0x10000 + ((unit(at) & 0x3FF) << 10 | (unit(at + 6) & 0x3FF)));
      at += 12;
      continue;
    }
    const std::size_t length = text[at] == '\\' ? 2 : 1;
    result.append(text, at, length);
    if (text[at] == '"') result.resize(at + 1, ' ');
    at += length;
  }
  return result;
}

}  // namespace

Node parse(std::string_view bytes, const std::string& file) {
  const auto source = decode(bytes, file);
  std::istringstream stream(without_surrogates(source->text));
  Builder builder(source);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    auto root = builder.take();
    // A closing "---" is harmless. On a stray comma yaml-cpp yields empty documents for ever.
    if (parser.HandleNextDocument(builder)) {
      const auto second = builder.document();
      if (!builder.take().is_null() || parser.HandleNextDocument(builder))
        fail(second, "there is more after the end of the document",
             "a file holds one YAML document");
    }
    return root;
  } catch (const YAML::Exception& error) {
    explain_syntax(error.msg, place_of(source, error.mark), builder.last_key());
  }
}

}  // namespace squall::plan::yaml

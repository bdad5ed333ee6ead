#include "cli/explanations.h"

#include "base/regex.h"
#include "base/text.h"
#include "cli/embedded.h"

namespace squall::cli {
namespace {

// Blank lines part the blocks of a page, except inside a fence.
std::vector<std::string> blocks_of(std::string_view page) {
  std::vector<std::string> blocks;
  bool fenced = false;
  bool open = false;
  for (const auto line : split(page, '\n')) {
    if (line.starts_with("```")) fenced = !fenced;
    if (open && (fenced || !line.empty()))
      blocks.back().append(fenced || line == "```" ? "\n" : " ").append(line);
    else if (!line.empty())
      blocks.emplace_back(line);
    open = fenced || !line.empty();
  }
  return blocks;
}

Explanation::Part part_of(const std::string& block) {
  if (block.starts_with("```")) {
    const auto code = block.find('\n') + 1;
    return {block.starts_with("```python") ? "Python" : "TypeScript",
            block.substr(code, block.rfind('\n') - code), true};
  }
  static const Regex link(R"(\[([^]]*)\]\([^)]*\))");
  const auto text = link.replace(block, R"(\1)");
  constexpr std::string_view label_end = ":** ";
  const auto end = text.starts_with("**") ? text.find(label_end) : npos;
  if (end == npos) return {"", text};
  return {text.substr(2, end - 2), text.substr(end + label_end.size())};
}

}  // namespace

std::vector<Explanation> explanations() {
  std::vector<Explanation> all;
  std::string topic;
  for (const auto& block : blocks_of(embedded::findings_md)) {
    if (block.starts_with("## "))
      topic = block.substr(3);
    else if (block.starts_with("### "))
      all.push_back({block.substr(4), topic});
    else if (!all.empty() && all.back().topic == topic)
      all.back().parts.push_back(part_of(block));
  }
  return all;
}

}  // namespace squall::cli

#pragma once

#include <string>
#include <vector>

namespace squall::cli {

// An entry of docs/findings.md, without its Markdown.
struct Explanation {
  struct Part {
    std::string label;  // "Severity", "Fix", "Python"; empty for a plain paragraph
    std::string text;
    bool is_code = false;
  };
  std::string id;
  std::string topic;  // the heading above it
  std::vector<Part> parts;

  const std::string& meaning() const { return parts.at(0).text; }
};

std::vector<Explanation> explanations();

}  // namespace squall::cli

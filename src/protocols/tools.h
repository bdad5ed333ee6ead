#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"
#include "protocols/http/head.h"

// What a server's listing says of its tools.
namespace squall::protocols {

// Corrects a call of the tool: whether it writes, and whether its repeats count once.
void annotate(Request& request, const Tool& tool);

// Whether the request may ask for a listing: by its head alone, and then by its body.
bool may_list_tools(const Head& request);
bool may_list_tools(std::string_view body);

// The tools that one server has listed. Agents list them once, as they start, which may be long
// before an experiment follows their calls. Thread-safe.
class ToolCatalog {
 public:
  void learn(const std::vector<Tool>& listed);
  // Changes only a call of a tool that has been listed.
  void annotate(Request& request) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Tool, std::less<>> tools_;
};

}  // namespace squall::protocols

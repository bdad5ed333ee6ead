#include "protocols/tools.h"

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {

void annotate(Request& request, const Tool& tool) {
  request.tool_is_listed = true;
  request.write = !tool.read_only;
  request.access_known = tool.read_only || tool.writes;
  if (tool.idempotent && request.repeat_key.empty())
    request.repeat_key = request.path + " " + request.body;
}

// Newer clients name the method in a header.
bool may_list_tools(const Head& request) {
  const auto method = request.field("mcp-method");
  return request.method == "POST" && request.length <= limits::key_search_bytes &&
         request.field("expect").empty() && (method.empty() || method == "tools/list");
}

// Some encoders escape a slash.
bool may_list_tools(std::string_view body) {
  return contains(body, R"("tools/list")") || contains(body, R"("tools\/list")");
}

void ToolCatalog::learn(const std::vector<Tool>& listed) {
  const std::lock_guard lock(mutex_);
  for (const auto& tool : listed)
    if (tools_.size() < limits::listed_tools || tools_.contains(tool.name))
      tools_[tool.name] = tool;
}

void ToolCatalog::annotate(Request& request) const {
  if (request.verb != "call") return;
  const std::lock_guard lock(mutex_);
  if (const auto found = tools_.find(request.path); found != tools_.end())
    protocols::annotate(request, found->second);
}

}  // namespace squall::protocols

#include "runner/stdio_servers.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/stand_in.h"

namespace squall::runner {
namespace {

// The executable is the same in every run. Outside a run it starts the server directly.
std::string write_stand_in(const plan::Plan& plan, const std::string& name) {
  namespace fs = std::filesystem;
  auto path = fmt::format("{}/stdio/{}", plan.state_folder(), name);
  make_state_folder(plan.state_folder());
  const auto script = fmt::format("#!/bin/sh\nexec {} stdio -f {} {} -- \"$@\"\n",
                                  shell_quote(fs::read_symlink("/proc/self/exe").string()),
                                  shell_quote(fs::absolute(plan.file).string()), name);
  refuse_foreign_file(path, Regex("^#!/bin/sh\nexec .* stdio -f "));
  // An agent of another trial may be starting it just now.
  if (read_file_if_present(path, limits::file_bytes) != script) write_file(path, script);
  fs::permissions(path, fs::perms::owner_exec, fs::perm_options::add);
  return path;
}

}  // namespace

StdioServers::StdioServers(const plan::Plan& plan, net::Loop& loop, relay::Proxy& proxy)
    : plan_(plan), loop_(loop), proxy_(proxy) {
  for (const auto& dependency : plan.dependencies) {
    if (!dependency.command) continue;
    if (!listener_)
      listener_.emplace(loop, process::listen_for_stand_ins(),
                        [this](Fd control) { admit(std::move(control)); });
    for (const auto& variable : dependency.env)
      environment_.emplace_back(variable, write_stand_in(plan, dependency.name));
  }
}

void StdioServers::admit(Fd control) {
  connections_.remove_if([](const ServerConnection& connection) { return !connection.control; });
  auto& connection = connections_.emplace_back();
  connection.control = std::move(control);
  connection.hello.emplace(loop_, connection.control.get(),
                           [this, &connection] { greet(connection); });
}

void StdioServers::greet(ServerConnection& connection) {
  connection.hello->stop();
  auto hello = process::read_hello(connection.control.get());
  const auto* dependency = hello ? plan_.dependency(hello->name) : nullptr;
  if (dependency == nullptr || !dependency->command) return connection.control.close();
  process::order_start(connection.control.get(), {dependency->command->arguments, plan_.folder});
  proxy_.serve(*dependency, std::move(hello->client),
               {std::move(hello->server_input), std::move(hello->server_output),
                [control = std::make_shared<Fd>(std::move(connection.control))] {
                  process::order_kill(control->get());
                }});
}

}  // namespace squall::runner

#include "runner/stdio_servers.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/proc.h"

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

// A server may reach its own program through several others, and is served once.
bool is_under_a_stand_in(pid_t process) {
  int squalls = 0;  // the first is the keeper
  for (; process > 1 && process != getpid(); process = process::parent_of_process(process))
    squalls += process::runs_squall(process) ? 1 : 0;
  return squalls > 1;
}

// A stand-in could not find the run from another network, nor such a program again.
bool may_be_a_server(const process::HeldCall& call, const process::Exec& exec) {
  return join(exec.arguments, " ").size() < limits::key_search_bytes &&
         process::has_own_pipes(call) && !exec.program.starts_with("/proc/") &&
         process::proc_link(call.proc_path("ns/net")) == process::proc_link("/proc/self/ns/net");
}

}  // namespace

bool is_started_as(const plan::Command& command, const std::vector<std::string>& arguments) {
  auto wanted = command.arguments;
  if (wanted.size() == 3 && wanted[0] == "/bin/sh" && wanted[2] == join(arguments, " "))
    return true;
  wanted[0] = "/" + wanted[0].substr(wanted[0].rfind('/') + 1);
  // A copy of the workspace puts its own path before each of the user's.
  return std::ranges::equal(wanted, arguments, [](const auto& written, const auto& given) {
    return written == given || (written.starts_with('/') && ("/" + given).ends_with(written));
  });
}

StdioServers::StdioServers(const plan::Plan& plan, net::Loop& loop, relay::Proxy& proxy,
                           process::StandIns& stand_ins)
    : plan_(plan), loop_(loop), proxy_(proxy), stand_ins_(stand_ins) {
  for (const auto& dependency : plan.dependencies) {
    if (!dependency.command) continue;
    listen();
    for (const auto& variable : dependency.env)
      environment_.emplace_back(variable, write_stand_in(plan, dependency.name));
  }
}

void StdioServers::listen() {
  if (!listener_)
    listener_.emplace(loop_, process::listen_for_stand_ins(),
                      [this](Fd control) { admit(std::move(control)); });
}

void StdioServers::on_exec(process::HeldCall& call, const process::Exec& exec) {
  using Part = process::StandIns::Part;
  const auto declared = std::ranges::find_if(plan_.dependencies, [&](const auto& dependency) {
    return dependency.command && is_started_as(*dependency.command, exec.arguments);
  });
  const bool is_declared = declared != plan_.dependencies.end();
  const pid_t process = call.thread();
  if ((!is_declared &&
       (!on_unknown || diverted_.contains(process) || !may_be_a_server(call, exec))) ||
      is_under_a_stand_in(process))
    return;
  listen();
  diverted_[process] = {is_declared ? &*declared : nullptr, exec};
  const auto program = stand_ins_.program_that(is_declared ? Part::serves : Part::may_serve);
  if (const auto obstacle = process::divert(call, program)) on_missed(*obstacle);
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
  auto control = std::make_shared<Fd>(std::move(connection.control));
  auto hello = process::read_hello(control->get());
  if (!hello) return;
  const auto* dependency = plan_.dependency(hello->name);
  process::Server server{.folder = plan_.folder, .preload = preload};
  if (const auto diverted = diverted_.find(hello->process);
      hello->name.empty() && diverted != diverted_.end()) {
    const auto& [declared, exec] = diverted->second;
    dependency = declared != nullptr || !hello->serves ? declared : on_unknown(exec);
    if (dependency == nullptr && hello->serves) return;
    server.arguments = exec.arguments;
    server.program = exec.program;
    server.folder = ".";
  } else if (dependency != nullptr && dependency->command) {
    server.arguments = dependency->command->arguments;
  } else {
    return;
  }
  process::order_start(control->get(), server);
  if (dependency == nullptr) return;
  proxy_.serve(*dependency, std::move(hello->client),
               {std::move(hello->server_input), std::move(hello->server_output),
                [control] { process::order_kill(control->get()); }});
}

}  // namespace squall::runner

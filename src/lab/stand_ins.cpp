#include "lab/stand_ins.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/stand_in.h"

namespace squall::lab {
namespace {

// It is the same in every run, and with none it starts the server itself.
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

StandIns::StandIns(const plan::Plan& plan, proxy::Loop& loop, tasks::Desk& desk)
    : plan_(plan), loop_(loop), desk_(desk) {
  for (const auto& dependency : plan.dependencies) {
    if (!dependency.command) continue;
    if (!listener_)
      listener_.emplace(loop, process::listen_for_stand_ins(),
                        [this](Fd control) { admit(std::move(control)); });
    for (const auto& variable : dependency.env)
      environment_.emplace_back(variable, write_stand_in(plan, dependency.name));
  }
}

void StandIns::admit(Fd control) {
  guests_.remove_if(
      [](const Guest& guest) { return !guest.control || (guest.relay && guest.relay->over()); });
  auto& guest = guests_.emplace_back();
  guest.control = std::move(control);
  guest.hello.emplace(loop_, guest.control.get(), [this, &guest] { greet(guest); });
}

void StandIns::greet(Guest& guest) {
  guest.hello->stop();
  auto hello = process::read_hello(guest.control.get());
  const auto* dependency = hello ? plan_.dependency(hello->name) : nullptr;
  if (dependency == nullptr || !dependency->command) return guest.control.close();
  process::order_start(guest.control.get(), {dependency->command->arguments, plan_.folder});
  guest.relay.emplace(
      loop_, desk_, *dependency, std::to_string(++sessions_),
      proxy::StdioRelay::Ends{std::move(hello->client), std::move(hello->server_input),
                              std::move(hello->server_output)},
      [&guest] { process::order_death(guest.control.get()); });
}

}  // namespace squall::lab

#include "plan/load.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "plan/sections.h"

namespace squall::plan {
namespace {

namespace fs = std::filesystem;
using yaml::Node;

Gateway read_gateway(const Node& node, Values& values, const Declared& declared) {
  const yaml::Map map(node, "\"gateway\"", "otlp webhook");
  Gateway gateway;
  if (const auto* otlp = map.find("otlp")) gateway.otlp = read_listen(*otlp, values, declared);
  if (const auto* webhook = map.find("webhook"))
    gateway.webhook = values.url(*webhook, "http https");
  return gateway;
}

void read_setting(const Node& root, Use use, Values& values, Declared& declared, Plan& plan) {
  const bool starts_processes = use != Use::serve;
  if (const auto* services = root.find("services")) {
    declared.services = read_service_names(*services);
    if (starts_processes) plan.services = read_services(*services, values);
  }
  if (const auto* dependencies = root.find("dependencies"))
    read_dependencies(*dependencies, use, values, declared);
  plan.dependencies = declared.dependencies;
  if (const auto* agent = root.find("agent"); agent != nullptr && starts_processes)
    plan.agent = read_agent(*agent, values);
  if (const auto* gateway = root.find("gateway"); gateway != nullptr && use != Use::run) {
    plan.gateway = read_gateway(*gateway, values, declared);
    if (plan.gateway.otlp)
      declared.listeners.emplace_back(*plan.gateway.otlp, gateway->find("otlp"));
  }
  plan.task = read_task(effective_task(root, nullptr), values, declared);
}

std::string folder_of(const std::string& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()).string();
}

bool is_missing(const std::string& file) {
  std::error_code error;
  return fs::status(file, error).type() == fs::file_type::not_found;
}

std::string find_file(const std::string& file) {
  auto found = file == default_file && is_missing(file) && !is_missing(other_default_file)
                   ? other_default_file
                   : file;
  if (is_missing(found))
    throw UsageError(fmt::format(
        "there is no file called \"{}\"; run `squall init` to write one, or name yours with -f",
        printable(file)));
  return found;
}

std::optional<std::string> from_process(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace

Plan parse(std::string_view text, const std::string& file, Use use,
           const Environment& environment) {
  const auto root = yaml::parse(text, file);
  if (root.is_null())
    fail(root.place, "the file is empty", "remove it and run `squall init` for a starting file");
  // Before the keys, which another version may spell differently.
  if (const auto* version = root.find("version"); version != nullptr && version->text != "1")
    fail(version->place, "this release reads only version 1 of the file",
         "write version: 1, or upgrade squall");
  const yaml::Map map(root, "the file",
                      "version services dependencies agent task experiments gateway x-*");
  Plan plan{.file = file, .folder = folder_of(file)};
  Values values(environment, plan.folder);
  Declared declared;
  if (use != Use::record) read_setting(root, use, values, declared, plan);
  plan.experiments = read_experiments(root, use, values, declared);
  if (use == Use::run) {
    map.need("agent", "add agent: {command: ...}, the command that starts it");
    map.need("experiments", "add a list of them, each with a name, a question and a fault");
  }
  plan.secrets = values.secrets();
  return plan;
}

Plan load(const std::string& file, Use use) {
  const auto found = find_file(file);
  return parse(read_file(found, limits::file_bytes), found, use, from_process);
}

std::pair<Command, std::string> load_stdio_server(const std::string& file, std::string_view name) {
  const auto found = find_file(file);
  const auto root = yaml::parse(read_file(found, limits::file_bytes), found);
  const auto* dependencies = root.find("dependencies");
  const auto* server = dependencies == nullptr ? nullptr : dependencies->find(name);
  const auto* command = server == nullptr ? nullptr : server->find("command");
  if (command == nullptr)
    throw UsageError(fmt::format("{} has no dependency called \"{}\" with a `command`",
                                 printable(found), printable(name)));
  return {Values(from_process, folder_of(found)).command(*command), folder_of(found)};
}

}  // namespace squall::plan

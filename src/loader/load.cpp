#include "loader/load.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "loader/sections.h"
#include "plan/dotenv.h"
#include "plan/lookalikes.h"
#include "plan/variables.h"
#include "protocols/spans.h"

namespace squall::loader {
namespace {

namespace fs = std::filesystem;

int read_slice(Values& values, const Node& node) {
  const auto percent = read_percent(values, node);
  if (percent < 1 || percent != static_cast<int>(percent))
    yaml::wrong_type(node, "a whole percentage from 1 to 100",
                     "an experiment's \"percent\" takes a smaller part of the slice");
  return static_cast<int>(percent);
}

KeyTable gateway_keys(Loading& loading) {
  auto& gateway = loading.plan.gateway;
  const auto url = [](Values& values, const Node& node) { return values.url(node, http_schemes); };
  return {
      "\"gateway\"",
      {{protocols::span_listener_key, listen_value(gateway.spans, loading),
        "The address at which root spans are received."},
       {"webhook", as::value(Type::url, gateway.webhook, url), "A URL for the gateway to notify."},
       {"collector", as::value(Type::url, gateway.collector, url),
        "The URL to which a span for each treated task is sent, with its path: /v1/traces."},
       {"slice", as::value(Type::percent, gateway.slice, read_slice),
        "The share of task keys that a proxy sends to squall. Default: only canaries."}},
      [&](const Map& map) {
        if (gateway.spans)
          loading.listeners.emplace_back(*gateway.spans, map.find(protocols::span_listener_key));
      }};
}

std::string folder_of(const std::string& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()).string();
}

bool is_missing(const std::string& file) {
  std::error_code error;
  return fs::status(file, error).type() == fs::file_type::not_found;
}

// A file beside the missing one with nearly its name: Squall.yaml, or Notepad's squall.yaml.txt.
std::optional<std::string> similar_file(const fs::path& missing) {
  std::optional<std::string> found;
  std::error_code error;
  const auto folder = missing.has_parent_path() ? missing.parent_path() : ".";
  const auto plain = [](const fs::path& path) {
    static const Regex ending(R"((\.(ya?ml|json|txt))+$)");
    const auto name = lower(path.filename().string());
    return ending.found_in(name) ? ending.replace(name, "") : "";
  };
  const auto wanted = plain(missing).empty() ? lower(missing.filename().string()) : plain(missing);
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const auto name = entry.path().filename().string();
    if (!wanted.empty() && plain(name) == wanted && name != missing.filename() &&
        (!found || name < *found))
      found = name;
  }
  return found;
}

std::string find_file(const std::string& file) {
  auto found = chosen_file(file);
  if (!is_missing(found)) return found;
  const auto near = similar_file(found);
  throw UsageError(fmt::format(
      "there is no file called \"{}\"; {}", printable(file),
      near ? fmt::format("there is \"{}\", so rename that, or name it with -f", printable(*near))
           : "run `squall init` to write one, or name yours with -f"));
}

std::optional<std::string> from_process(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Node root_of(std::string_view text, const std::string& file) {
  auto root = yaml::parse(text, file);
  if (root.is_null())
    fail(root.place, "the file is empty", "remove it and run `squall init` for a starting file");
  // Before the keys, which another version may spell differently.
  if (const auto* version = root.find("version"); version != nullptr && version->text != "1")
    fail(version->place, "this release reads only version 1 of the file",
         "write version: 1, or upgrade squall");
  return root;
}

Map sections_of(const Node& root) {
  for (const auto& key : root.keys)
    if (is_task_key(key.text))
      fail(key.place, fmt::format("unknown key \"{}\" in the file", key.text),
           "indent it under \"task\"");
  Loading unused;
  return file_keys(unused).checked(root);
}

void replace_experiments(Node& root, const Node* experiments) {
  if (const auto* old = root.find("experiments")) {
    const auto index = old - root.items.data();
    root.keys.erase(root.keys.begin() + index);
    root.items.erase(root.items.begin() + index);
  }
  if (experiments == nullptr) return;
  root.keys.push_back(
      {.kind = Node::Kind::scalar, .text = "experiments", .place = experiments->place});
  root.items.push_back(*experiments);
}

// A file that extends another has only experiments of its own. The rest is the other's, and so is
// the folder.
Node whole_root(std::string_view text, const std::string& file, std::string& folder) {
  auto root = root_of(text, file);
  folder = folder_of(file);
  const auto* extends = root.find("extends");
  if (extends == nullptr) return root;
  const Map own(root, "a file with \"extends\"", keys_beside_extends);
  const auto other = (fs::path(folder) / yaml::text(*extends)).lexically_normal().string();
  if (yaml::text(*extends).empty() || is_missing(other)) {
    refuse_lookalike_edges(*extends);
    const auto near = similar_file(other);
    fail(extends->place, "there is no file called " + as_written(*extends),
         near ? fmt::format("did you mean \"{}\"?", *near)
              : "the path starts from this file's folder");
  }
  auto base = root_of(read_file(other, limits::file_bytes), other);
  sections_of(base).refuse("extends", "a file that is extended cannot extend another",
                           "name that other file instead");
  replace_experiments(base, own.find("experiments"));
  folder = folder_of(other);
  return base;
}

Environment variables_of(const Node& root, const std::string& folder,
                         const Environment& environment) {
  const auto* file = root.find("variables");
  if (file == nullptr) return environment;
  return with_dotenv(environment, Values(environment, folder).path(*file));
}

Plan read_plan(const Node& root, Plan plan, Use use, const Environment& environment) {
  const auto map = sections_of(root);
  map.refuse("extends", "\"extends\" works only in a file on disk");
  Values values(use == Use::record ? environment : variables_of(root, plan.folder, environment),
                plan.folder);
  Loading loading{use, &root, std::move(plan)};
  file_keys(loading).read(root, values);
  if (use == Use::serve) loading.plan.services.clear();
  const auto* listed = root.find("experiments");
  if (use == Use::run && listed != nullptr && listed->items.empty())
    fail(listed->place, "there is no experiment to run", "add one to the list");
  if (use == Use::run) map.need("agent", "add agent: {command: ...}, the command that starts it");
  loading.plan.secrets = values.secrets();
  return std::move(loading.plan);
}

Plan read_with_experiments(const Node& root, Plan plan, Use use, const Environment& environment) {
  plan = read_plan(root, std::move(plan), use, environment);
  if (use == Use::run)
    sections_of(root).need("experiments",
                           "add a list of them, each with a name, a question and a fault");
  return plan;
}

}  // namespace

// The first three keys are read before the others, since they decide how those are read.
KeyTable file_keys(Loading& loading) {
  const bool record = loading.use == Use::record;
  return {
      "the file",
      {{"version",
        {.type = Type::integer, .current = {"1"}, .least = 1, .most = 1},
        "The version of this format."},
       {"extends",
        {Type::text},
        "A file whose settings this one uses; this one then has only experiments."},
       {"variables", {Type::text}, "A .env file, for variables that the environment does not set."},
       {"services", as::map([&] { return service_keys(loading); }, Value::Count::list),
        "Programs to start first and stop last.", skipped_if(record)},
       {"dependencies", dependencies_value(loading), "What the agent calls.", skipped_if(record)},
       {"agent", as::map([&] { return agent_keys(loading.plan.agent.emplace()); }),
        "How to start the agent.", skipped_if(record || loading.use == Use::serve)},
       {"gateway", as::map([&] { return gateway_keys(loading); }), "Settings of squall serve.",
        skipped_if(record || loading.use == Use::run)},
       {"task", task_value(loading.plan.task, loading),
        "How a task is sent, and what counts as done.", skipped_if(record)},
       {"experiments", experiments_value(loading), "What to break, and what you want to learn."},
       {"$schema", {}, "Where an editor finds this schema, in a JSON file."},
       {"x-*", {}, "Anything: a home for YAML anchors."}}};
}

std::string chosen_file(const std::string& file) {
  if (file != default_file) return file;
  for (const auto* name : {default_file, "squall.yml", "squall.json"})
    if (!is_missing(name)) return name;
  return file;
}

Plan parse(std::string_view text, const std::string& file, Use use,
           const Environment& environment) {
  return read_with_experiments(root_of(text, file), {.file = file, .folder = folder_of(file)}, use,
                               environment);
}

Plan load(const std::string& file, Use use, std::string_view text) {
  Plan plan{.file = file};
  const auto root = whole_root(text, file, plan.folder);
  return read_with_experiments(root, std::move(plan), use, from_process);
}

Plan load(const std::string& file, Use use) {
  const auto found = find_file(file);
  return load(found, use, read_file(found, limits::file_bytes));
}

void check_without_variables(const std::string& file) {
  try {
    load(file, Use::check);
  } catch (const UnsetVariable&) {
    return;
  }
}

Setting::Setting(const std::string& file) : plan_{.file = find_file(file)} {
  auto root = whole_root(read_file(plan_.file, limits::file_bytes), plan_.file, plan_.folder);
  replace_experiments(root, nullptr);
  plan_ = read_plan(root, plan_, Use::run, from_process);
  base_file_ = fs::path(plan_.folder) / fs::path(root.place.source->file).filename();
  root_ = std::make_shared<const Node>(std::move(root));
}

Experiment Setting::experiment(std::string_view item) const {
  auto root = *root_;
  const auto experiments = yaml::parse(item, "the generated experiment");
  replace_experiments(root, &experiments);
  return read_plan(root, {.file = plan_.file, .folder = plan_.folder}, Use::run, from_process)
      .experiments.at(0);
}

std::pair<Command, std::string> load_stdio_server(const std::string& file, std::string_view name) {
  const auto found = find_file(file);
  std::string folder;
  const auto root = whole_root(read_file(found, limits::file_bytes), found, folder);
  const auto* dependencies = root.find("dependencies");
  const auto* server = dependencies == nullptr ? nullptr : dependencies->find(name);
  const auto* command = server == nullptr ? nullptr : server->find("command");
  if (command == nullptr)
    throw UsageError(fmt::format("{} has no dependency called \"{}\" with a `command`",
                                 printable(found), printable(name)));
  return {Values(variables_of(root, folder, from_process), folder).command(*command), folder};
}

}  // namespace squall::loader

#include "explore/save.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "plan/yaml.h"

namespace squall::explore {
namespace {

namespace fs = std::filesystem;

struct Draft {
  std::string text;
  std::vector<std::string> names;
};

std::string new_file(const loader::Setting& setting, const std::string& path) {
  const auto folder = fs::weakly_canonical(fs::absolute(path).parent_path());
  const auto base = fs::path(setting.base_file()).lexically_proximate(folder).string();
  return fmt::format("# Failures that `squall explore` found.\nversion: 1\nextends: '{}'\n",
                     replace_all(base, "'", "''"));
}

std::string indented(std::string_view lines, std::size_t columns) {
  std::string text;
  for (const auto line : split(lines, '\n'))
    if (!line.empty()) text += fmt::format("{:{}}{}\n", "", columns, line);
  return text;
}

// Where the list of experiments ends: before the next key, and the comments that lead up to it.
std::size_t end_of_list(std::string_view text, const plan::yaml::Node& root) {
  const auto key = std::ranges::find(root.keys, "experiments", &plan::yaml::Node::text);
  if (key == root.keys.end() || key + 1 == root.keys.end()) return text.size();
  const auto lines = split(text, '\n');
  auto line = std::min((key + 1)->place.line(), lines.size()) - 1;
  while (line > 0 && (trim(lines[line - 1]).empty() || lines[line - 1].starts_with('#'))) --line;
  return static_cast<std::size_t>(lines[line].data() - text.data());
}

std::string with_items(std::string text, const std::string& path,
                       const std::vector<std::string>& items) {
  if (!text.ends_with('\n')) text += '\n';
  const auto root = plan::yaml::parse(text, path);
  const auto* list = root.find("experiments");
  std::size_t columns = 2;
  if (list != nullptr && !list->items.empty())
    columns = list->place.line_text().find_first_not_of(' ');
  std::string added = list == nullptr ? "\nexperiments:" : "";
  for (const auto& item : items) added += "\n" + indented(item, columns);
  if (contains(text, "\r\n")) added = replace_all(added, "\n", "\r\n");
  return text.insert(end_of_list(text, root), added);
}

Draft draft(const loader::Setting& setting, const std::string& path, std::vector<Case> cases) {
  const auto bytes =
      is_standard_output(path) ? "" : read_file_if_present(path, limits::file_bytes).value_or("");
  const auto text = trim(plain_text(bytes)).empty() ? new_file(setting, path) : to_utf8(bytes);
  const auto root = plan::yaml::parse(text, path);
  const auto* list = root.find("experiments");
  auto held = list == nullptr || list->is_null()
                  ? std::vector<plan::Experiment>{}
                  : loader::load(path, loader::Use::record, text).experiments;

  Draft result;
  std::vector<std::string> items;
  for (auto& one : cases) {
    const auto fingerprint = setting.experiment(to_yaml(one)).fingerprint;
    const auto same = std::ranges::find(held, fingerprint, &plan::Experiment::fingerprint);
    if (same != held.end()) {
      result.names.push_back(same->name);
      continue;
    }
    const auto stem = one.name;
    const auto taken = [&](const auto& other) { return equal_nocase(other.name, one.name); };
    for (int number = 2; std::ranges::any_of(held, taken); ++number)
      one.name = fmt::format("{}-{}", stem, number);
    held.push_back({.name = one.name, .fingerprint = fingerprint});
    result.names.push_back(one.name);
    items.push_back(to_yaml(one));
  }
  result.text = from_utf8(items.empty() ? text : with_items(text, path, items), encoding_of(bytes));

  // The saved cases must load as the ones that ran, and existing experiments must keep their
  // meaning.
  const auto loaded = loader::load(path, loader::Use::run, result.text).experiments;
  const auto identity = [](const plan::Experiment& one) {
    return std::tie(one.name, one.fingerprint);
  };
  const auto is_loaded = [&](const plan::Experiment& one) {
    return std::ranges::find(loaded, identity(one), identity) != loaded.end();
  };
  if (!std::ranges::all_of(held, is_loaded)) throw UsageError("its `task` is another");
  return result;
}

Draft checked_draft(const loader::Setting& setting, const std::string& path,
                    const std::vector<Case>& cases) {
  try {
    return draft(setting, path, cases);
  } catch (const UsageError& error) {
    throw UsageError(
        "--write cannot add experiments to {}, and overwrites nothing; name a new file ({})",
        printable(path), split(error.what(), '\n').front());
  }
}

}  // namespace

void check_savable(const loader::Setting& setting, const std::string& path) {
  check_writable(path);
  const plan::Fault any{.how = plan::Duplicate{}, .target = {.dependency = "task"}};
  checked_draft(setting, path, {{.name = "sample", .question = "Does it fit?", .faults = {any}}});
}

std::vector<std::string> save(const loader::Setting& setting, const std::string& path,
                              const std::vector<Case>& cases) {
  auto result = checked_draft(setting, path, cases);
  write_file(path, result.text);
  return std::move(result.names);
}

}  // namespace squall::explore

#include "init/plan_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "plan/variables.h"

namespace squall::init {
namespace {

// A shorter value, such as the "ollama" that stands for a key, also turns up by chance.
constexpr std::size_t shortest_secret = 8;

// The folder of a program may have a generated name.
std::string without_files(std::string_view line) {
  std::vector<std::string> words;
  std::error_code ignored;
  for (const auto word : split(line, ' '))
    words.emplace_back(contains(word, "/") && std::filesystem::exists(word, ignored) ? "file"
                                                                                     : word);
  return join(words, " ");
}

}  // namespace

void know_secrets(const Settings& settings, const std::vector<std::string>& command,
                  Redactor& redactor) {
  for (const auto* pairs : {&settings.environment, &settings.file})
    for (const auto& [name, value] : *pairs)
      for (const auto& secret : secrets_in(name, value))
        if (secret.size() >= shortest_secret) redactor.know(secret);
  for (const auto& secret : secrets_in_command(command))
    if (secret.size() >= shortest_secret) redactor.know(secret);
}

std::string PlanWriter::reference(const std::string& variable) {
  needs_file_ = needs_file_ || settings_.only_in_file(variable);
  return "${" + variable + "}";
}

// A webhook's secret is its path, and some services put one in the host's name.
bool PlanWriter::is_plain(const Url& url) const {
  static const Regex database(R"(^/\d{1,2}$)");
  return url.userinfo.empty() && url.query.empty() && secrets_in("", url.text()).empty() &&
         !redactor_.finds_secret_in(url.text()) &&
         (redactor_.template_of(url.path) == url.path || database.found_in(url.path));
}

std::string PlanWriter::upstream(const WatchedUrl& watched_url) {
  if (watched_url.names.empty()) return watched_url.url.text();
  const auto& name = watched_url.names.front();
  if (watched_url.in_parts) {
    const auto& url = watched_url.url;
    return fmt::format("{}://{}:${{{}:-{}}}{}{}", url.scheme, reference(name), watched_url.names[1],
                       url.address.port, url.query.empty() ? "" : "?", url.query);
  }
  // What is in `.env` is there to be kept out of version control.
  const bool shown =
      watched_url.assumed || (is_plain(watched_url.url) && !settings_.only_in_file(name) &&
                              !may_be_secret(name) && !contains_nocase(name, "hook"));
  return shown ? fmt::format("${{{}:-{}}}", name, watched_url.url.text()) : reference(name);
}

PlanWriter::Referred PlanWriter::with_references(const std::string& value) {
  Referred text{replace_all(value, "${", "$${"), value};
  auto variables = settings_.all();
  std::ranges::sort(variables, std::greater{}, [](const auto& pair) { return pair.second.size(); });
  for (const auto& [variable, held] : variables) {
    if (!plan::is_variable_name(variable) || held.size() < shortest_secret ||
        !contains(text.rest, held))
      continue;
    if (const auto url = parse_url(held); url ? is_plain(*url) : secrets_in(variable, held).empty())
      continue;
    text.written = replace_all(text.written, replace_all(held, "${", "$${"), reference(variable));
    text.rest = replace_all(text.rest, held, "$");
  }
  return text;
}

std::string PlanWriter::move_to_variable(const std::string& name, const std::string& value) {
  unset_variables_.emplace_back(name, value);
  return "${" + name + "}";
}

std::string PlanWriter::text(const std::string& value, const std::string& name,
                             std::string_view before) {
  const auto [written, all] = with_references(value);
  const auto rest = without_files(all);
  const auto named = secrets_in_command({std::string(before), rest});
  const bool secret =
      redactor_.finds_secret_in(rest) ||
      std::ranges::any_of(named, [&](const auto& one) { return contains(rest, one); });
  return secret ? move_to_variable(name, value) : written;
}

std::string PlanWriter::payload(const std::string& value, const std::string& name) {
  // A payload normally holds ids, so text that merely looks generated is kept.
  static const Regex id(
      R"([0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"
      R"re(|"((?i:(\w*_)?(id|uuid|sha|commit))|\w*[a-z](Id|ID))"\s*:\s*"?[\w-]+)re");
  const auto [written, rest] = with_references(value);
  const auto without_ids = id.replace(rest, "");
  const bool secret =
      redactor_.without_known(rest) != rest || redactor_.finds_secret_in(without_ids);
  return secret ? move_to_variable(name, value) : written;
}

}  // namespace squall::init

#include "survey/scribe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "plan/secrets.h"
#include "plan/variables.h"
#include "survey/calls.h"

namespace squall::survey {
namespace {

// A shorter value, such as the "ollama" that stands for a key, also turns up by chance.
constexpr std::size_t shortest_secret = 8;

}  // namespace

void know_secrets(const Settings& settings, Redactor& redactor) {
  for (const auto* pairs : {&settings.environment, &settings.file})
    for (const auto& [name, value] : *pairs) {
      for (const auto& secret : plan::secrets_in(names_a_secret(name) ? "secret" : "", value))
        if (secret.size() >= shortest_secret) redactor.know(secret);
      // The rule above leaves a URL's short password alone, and so must this.
      const auto url = parse_url(value);
      if (url && url->password().empty()) redactor.know_variable(name, value);
    }
}

std::string Scribe::reference(const std::string& variable) {
  needs_file_ = needs_file_ || settings_.only_in_file(variable);
  return "${" + variable + "}";
}

// A webhook's secret is its path, and some services put one in the host's name.
bool Scribe::is_plain(const Url& url) const {
  static const Regex token("(?i)[a-z0-9]{20}|[a-z0-9]*[0-9][a-z]+[0-9][a-z0-9]{6}");
  static const Regex database(R"(^/\d{1,2}$)");
  return url.userinfo.empty() && url.query.empty() && !token.found_in(url.address.host) &&
         redactor_.redact(url.text()) == url.text() &&
         (general(url.path, redactor_) == url.path || database.found_in(url.path));
}

std::string Scribe::upstream(const Lead& lead) {
  const auto& name = lead.names.front();
  // What is in `.env` is there to be kept out of version control.
  const bool shown = lead.assumed || (is_plain(lead.url) && !settings_.only_in_file(name) &&
                                      !plan::may_be_secret(name) && !contains_nocase(name, "hook"));
  return shown ? fmt::format("${{{}:-{}}}", name, lead.url.text()) : reference(name);
}

std::string Scribe::text(const std::string& value, const std::string& name,
                         std::string_view before) {
  auto written = replace_all(value, "${", "$${");
  auto rest = value;
  auto variables = settings_.all();
  std::ranges::sort(variables, std::greater{}, [](const auto& pair) { return pair.second.size(); });
  for (const auto& [variable, held] : variables) {
    const auto url = parse_url(held);
    const bool secret = url ? !is_plain(*url) : names_a_secret(variable);
    if (!secret || !plan::is_variable_name(variable) || held.size() < shortest_secret ||
        !contains(rest, held))
      continue;
    written = replace_all(written, replace_all(held, "${", "$${"), reference(variable));
    rest = replace_all(rest, held, "$");
  }
  static const Regex flagged(
      R"((?i)(^|\s)--?([\w-]*[_-])?(key|apikey|token|secret|password|pass|auth)[= ]+[^\s$-])"
      R"(|\b\w*_(KEY|TOKEN)=[^\s$]|[?&](key|sig|code)=[^\s$]|://[^/\s@$]+@|://\S*hook\S*/\S*\d)");
  const auto with_flag =
      before.starts_with('-') && !contains(before, "=") ? fmt::format("{} {}", before, rest) : rest;
  if (redactor_.redact(rest) == rest && !flagged.found_in(with_flag)) return written;
  owed_.emplace_back(name, value);
  return "${" + name + "}";
}

}  // namespace squall::survey

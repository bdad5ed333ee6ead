#include <fmt/core.h>

#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/reference.h"

namespace squall::cli {
namespace {

// Left alone, troff would set hyphens and quotes as characters that no shell takes, and would read
// a leading dot as a request.
std::string roff(std::string_view text) {
  auto safe = replace_all(text, "\\", R"(\e)");
  safe = replace_all(replace_all(safe, "-", R"(\-)"), "'", R"(\(aq)");
  safe = Regex("`([^`]*)`").replace(safe, R"(\\fB\1\\fR)");
  return (safe.starts_with('.') ? R"(\&)" : "") + safe;
}

std::string roff_terms(const std::vector<Term>& terms) {
  std::string text;
  for (const auto& term : terms)
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term.name), roff(term.meaning));
  return text;
}

std::string roff_section(const std::string& title, const std::string& body) {
  return body.empty() ? "" : fmt::format(".SH \"{}\"\n{}", upper(title), body);
}

}  // namespace

std::string man_name(const Page& page) { return replace_all(page.name, " ", "-"); }

std::string man_page(const Page& page) {
  const auto name = roff(man_name(page));
  // Flags and paths must not be hyphenated.
  auto text = fmt::format(".TH {} 1 \"\" \"squall {}\" \"squall manual\"\n.nh\n.ad l\n",
                          upper(name), version());
  text += roff_section("Name", fmt::format("{} \\- {}\n", name, roff(page.summary)));
  text += roff_section("Synopsis", fmt::format("\\fB{}\\fR{}\n", page.name,
                                               roff(page.usage.substr(page.name.size()))));
  text += roff_section("Description", roff(page.description) + "\n");
  std::string commands;
  std::vector<std::string> others;
  for (const auto& group : page.commands) {
    commands += fmt::format(".SS \"{}\"\n{}", group.title, roff_terms(group.terms));
    for (const auto& command : group.terms)
      others.push_back(fmt::format(".BR squall\\-{} (1)", command.name));
  }
  text += roff_section("Commands", commands);
  for (const auto& list : page.inputs) text += roff_section(list.title, roff_terms(list.terms));
  text += roff_section("Exit status", roff_terms(page.exit_codes.terms));
  text += roff_section(page.environment.title, roff_terms(page.environment.terms));
  text += roff_section(page.files.title, roff_terms(page.files.terms));
  // Filled, so that a long command wraps on a narrow screen.
  std::string examples;
  for (const auto& example : page.examples) examples += fmt::format(".HP 4\n{}\n", roff(example));
  text += roff_section("Examples", examples);
  if (others.empty()) others.emplace_back(".BR squall (1)");
  return text +
         roff_section("See also",
                      join(others, ",\n") + "\n.PP\n" +
                          roff("The manual and the examples are in `share/squall` under the prefix "
                               "that squall was installed to, such as `/usr/share/squall`.") +
                          "\n");
}

}  // namespace squall::cli

#include <fmt/core.h>

#include <algorithm>

#include "cli/reference.h"
#include "report/labelled_lines.h"

namespace squall::cli {
namespace {

void add_title(report::LabelledLines& sheet, const std::string& title) {
  sheet.blank();
  sheet.prose("", {{title + ":", report::text_styles::bold}}, 0);
}

// The meanings of all the lists start in one column.
void add_lists(report::LabelledLines& sheet, const std::vector<Terms>& lists) {
  std::size_t widest = 0;
  for (const auto& list : lists)
    for (const auto& term : list.terms) widest = std::max(widest, term.name.size());
  for (const auto& list : lists) {
    add_title(sheet, list.title);
    for (const auto& term : list.terms)
      sheet.table("", {{{fmt::format("{:<{}}", term.name, widest)}, {term.meaning}}}, 2);
  }
}

}  // namespace

void print_help(const Page& page, std::FILE* out) {
  auto style = report::style_for(fileno(out));
  style.width = style.width == 0 ? 80 : std::min(style.width, 100);
  report::LabelledLines sheet(style);
  sheet.prose("", {{page.summary + "."}}, 0);
  sheet.blank();
  sheet.prose("", {{"Usage:", report::text_styles::bold}, {page.usage}}, 0);
  sheet.blank();
  sheet.prose("", {{page.description}}, 0);
  add_lists(sheet, page.commands);
  add_lists(sheet, page.inputs);
  add_title(sheet, "Examples");
  for (const auto& example : page.examples) sheet.code(example, 2);
  add_lists(sheet, {page.exit_codes});
  if (!page.environment.terms.empty() || !page.files.terms.empty()) {
    sheet.blank();
    sheet.prose("", {{"For its variables and files, see `man " + man_name(page) + "`."}}, 0);
  }
  std::fputs(sheet.text().c_str(), out);
}

}  // namespace squall::cli


#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/words.h"
#include "report/grid.h"
#include "report/page/frame.h"
#include "report/page/sections.h"

namespace squall::report {
namespace {

using Sections = std::vector<const judge::ExperimentResult*>;

Markup grid_cell(const judge::Cell* cell, const Sections& sections) {
  if (cell == nullptr) return markup("<td></td>");
  auto sign = markup("{}", sign_of(*cell, sections));
  if (std::ranges::count(sections, cell->experiment, &judge::ExperimentResult::name) > 0)
    sign = markup(R"(<a href="#e-{}">{}</a>)", slug(cell->experiment), sign);
  const auto state = word(cell->state);
  return markup(R"(<td class="is-{}" title="{}{}{}">{}</td>)", state,
                cell->verdict ? word(*cell->verdict) : state, cell->note.empty() ? "" : ": ",
                shorten(cell->note, limits::report_line_bytes), sign);
}

Markup row_title(const judge::GridRow& row) {
  return row.under.empty() ? markup("{}", row.call)
                           : markup("{}<small>after {}</small>", row.call, row.under);
}

Markup grid_table(const GridTable& grid, const Sections& sections) {
  Markup headings, rows;
  for (const auto& fault : grid.faults)
    headings += markup(R"(<th scope="col"><span>{}</span></th>)", fault);
  for (const auto& [row, cells] : grid.rows) {
    rows += markup(R"(<tr><th scope="row">{}</th>)", row_title(*row));
    for (const auto* cell : cells) rows += grid_cell(cell, sections);
    rows += markup("</tr>\n");
  }
  return markup(R"(<h3>{}</h3>
<div class="scroll"><table class="cases">
<thead><tr><th></th>{}</tr></thead>
<tbody>
{}</tbody></table></div>
)",
                grid.title, headings, rows);
}

// Repeats the cells' tooltips as a table, for print and for phones.
Markup cases_not_run(const judge::Exploration& exploration) {
  Markup rows;
  for (const auto& row : exploration.grid) {
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const auto& cell : row.cells)
      if (cell.state >= judge::Cell::State::skipped)
        by_reason[cell.note.empty() ? "the exploration ended first" : cell.note].push_back(
            cell.fault);
    for (const auto& [reason, faults] : by_reason)
      rows += markup("<tr><td class=\"key\">{}</td><td>{}</td><td class=\"wide\">{}</td></tr>\n",
                     row_title(row), join(faults, ", "), reason);
  }
  return folded("Cases that were not run, and why",
                table("stack", {"Call", "Faults", "Why"}, rows));
}

Markup warning_list(const judge::RunResult& run) {
  Markup items;
  for (const auto& [experiment, finding] : stray_warnings(run))
    items += markup(
        "<li class=\"warning\"><b>{}</b> <small>in {}</small>\n<p>{}</p>\n<p><b>Fix:</b> "
        "{}</p></li>\n",
        finding->id, experiment->name, finding->summary, finding->fix);
  if (items.empty()) return items;
  return markup("<h3>Warnings from cases that passed</h3>\n<ul class=\"findings\">\n{}</ul>\n",
                items);
}

}  // namespace

Markup account(const judge::RunResult& run) {
  Markup text;
  for (const auto& sentence : account_of(*run.exploration)) text += markup("<p>{}</p>\n", sentence);
  return text;
}

Markup grid_section(const judge::RunResult& run) {
  const auto& exploration = *run.exploration;
  const auto sections = numbered(run);
  Markup tables, legend;
  for (const auto& grid : grid_tables(exploration)) tables += grid_table(grid, sections);
  if (tables.empty()) return tables;
  for (const auto& entry : legend_of(exploration))
    legend += markup(R"(<span><b class="is-{}">{}</b> {}</span> )", word(entry.state), entry.sign,
                     entry.meaning);
  return markup(R"(<section id="grid">
<h2>Call × fault</h2>
<p class="meta legend">{}<span>A cell is empty where the fault does not fit.</span></p>
{}{}{}</section>
)",
                legend, tables, cases_not_run(exploration), warning_list(run));
}

}  // namespace squall::report

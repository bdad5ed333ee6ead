#include "cli/output_file.h"

#include "base/files.h"
#include "base/regex.h"
#include "base/text.h"

namespace squall::cli {
namespace {

// Matches the start of each kind of report. Histories, ledgers and exports are left out on purpose:
// a report must not replace them.
const Regex& reports() {
  static const std::string text = R"re("(?:[^"\\]|\\.)*")re";
  static const std::vector<std::string> beginnings{
      // A run, `status`, `arm`, `token list`, and the site's index and experiments.
      R"(\{"version":1,"run":)" + text + R"(,"seed":\d+,"history":)",
      R"re(\{"version":1,"(?:today|date)":"[\d-]+","experiments":\[)re",
      R"(\{"experiment":)" + text + R"(,"question":)" + text + R"(,"run":)" + text + R"(,"seed":)",
      R"(\{"version":1,"tokens":\[(?:\]\}\n$|\{"holder":))",
      R"(\{"name":)" + text + R"(,"question":)" + text + R"(,"removed":)",
      // JUnit, the feed, a summary and a page.
      R"(<\?xml .*\n<testsuites name="squall" )", R"(<\?xml .*\n<feed .*\n<id>urn:squall:record:)",
      R"(## squall: .*\n\nRun `)",
      R"(<!doctype html>\n(?:<.*\n){5}<title>.*squall.*\n<link rel="icon" href="data:,">\n)",
      // The manual.
      R"(\.TH \S+ 1 "" "squall \S+" "squall manual"\n)",
      R"(<!-- Written by `squall help --markdown )"};
  static const Regex any("^(?:" + join(beginnings, "|") + ")");
  return any;
}

}  // namespace

void check_output(const std::string& path) {
  check_writable(path);
  refuse_foreign_file(path, reports());
}

void write_output(const std::string& path, std::string_view text) {
  refuse_foreign_file(path, reports());
  write_file(path, text);
}

}  // namespace squall::cli

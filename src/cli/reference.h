#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "cli/command.h"

// What the help, a man page and docs/commands.md say. Text marks code with backticks.
namespace squall::cli {

struct Term {
  std::string name;
  std::string meaning;
};

struct Terms {
  std::string title;
  std::vector<Term> terms;
};

struct Page {
  std::string name;  // "squall", "squall run"
  std::string summary;
  std::string usage;
  std::string description;
  std::vector<Terms> commands;  // on the program's own page
  std::vector<Terms> inputs;    // arguments, and options
  std::vector<std::string> examples;
  Terms exit_codes{"Exit codes"};
  Terms environment{"Environment"};
  Terms files{"Files"};
};

Page program_page();
Page page_of(const Command& command);

void print_help(const Page& page, std::FILE* out);
std::string man_page(const Page& page);
// "squall-run"
std::string man_name(const Page& page);
// The whole of docs/commands.md.
std::string markdown_reference();

}  // namespace squall::cli

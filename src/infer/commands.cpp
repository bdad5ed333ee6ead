#include "infer/commands.h"

#include <boost/json/parse.hpp>

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {
namespace {

void add_strings_of(const boost::json::value& value, std::vector<std::string>& texts) {
  if (value.is_string()) texts.emplace_back(trim(value.get_string()));
  if (value.is_object())
    for (const auto& member : value.get_object()) add_strings_of(member.value(), texts);
  if (!value.is_array()) return;
  Arguments words;
  for (const auto& item : value.get_array()) {
    if (item.is_string())
      words.emplace_back(item.get_string());
    else
      add_strings_of(item, texts);
  }
  // A list is one command's arguments, or several commands.
  if (!words.empty()) texts.push_back(command_line_of(words));
  texts.insert(texts.end(), words.begin(), words.end());
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::string command_line_of(const Arguments& arguments) {
  static const Regex shell(R"(^(ba|da|z|k)?sh -[a-z]*c[a-z]*$)");
  if (arguments.size() >= 3 &&
      shell.found_in(std::string(file_name_of(arguments[0])) + " " + arguments[1]))
    return std::string(trim(arguments[2]));
  return join(arguments, " ");
}

std::vector<std::string> possible_commands(const protocols::ModelAnswer& answer) {
  std::vector<std::string> texts;
  for (const auto& call : answer.calls) {
    boost::json::error_code not_json;
    add_strings_of(boost::json::parse(call.arguments, not_json), texts);
  }
  static const Regex fenced("(?s)```.*?```");
  for (std::string_view rest = answer.text; const auto block = fenced.first_match(rest);) {
    if (const auto line = block->find('\n'); line != npos)
      texts.emplace_back(trim(block->substr(line, block->size() - line - 3)));
    rest = {block->end(), rest.end()};
  }
  std::erase(texts, "");
  return texts;
}

std::optional<std::string> command_among(const std::vector<std::string>& possible,
                                         const Arguments& arguments) {
  const auto lines = "\n" + command_line_of(arguments) + "\n";
  std::optional<std::string> longest;
  for (const auto& text : possible)
    if (text.size() > longest.value_or("").size() && contains(lines, "\n" + text + "\n"))
      longest = text;
  return longest;
}

protocols::Request command_call(std::string_view command_line) {
  // What only prepares the command: `cd app &&`, `CI=1`.
  static const Regex preamble(R"(^\s*((cd\s+\S+\s*(&&|;)|\w+=\S*)\s+)*)");
  static const Regex program(R"(^[\w.+-]{1,40}$)");
  static const Regex plain(R"(^[a-z][a-z_-]{0,24}(\.[a-z]{1,4})?$)");
  const auto rest = preamble.replace(command_line, "");
  const auto words = split(std::string_view(rest).substr(0, rest.find('\n')), ' ');
  const auto name = words.empty() ? "" : file_name_of(words[0]);
  protocols::Request request{.verb = "run",
                             .path = std::string(program.found_in(name) ? name : "sh"),
                             .body = std::string(command_line)};
  if (words.size() > 1 && request.path == name && plain.found_in(words[1]))
    request.operation = words[1];
  return request;
}

}  // namespace squall::infer

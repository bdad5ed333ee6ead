#include "cli/suggest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/command.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

// Parses the words before the cursor, to know what may come next.
class PartialCommand {
 public:
  void read(const std::string& word) {
    if (word == "--" && !past_dashes_) {
      past_dashes_ = true;
      awaited_.reset();
    } else if (is_flag(word)) {
      const auto equals = word.find('=');
      awaited_ = flag_called(word.substr(0, equals));
      if (awaited_ && awaited_->takes == Option::Takes::nothing) awaited_.reset();
      if (awaited_ && equals != npos) read_value(word.substr(equals + 1));
    } else if (awaited_) {
      read_value(word);
    } else if (!has_command_) {
      has_command_ = true;
      options_ = options_of(command_called(word));
    } else {
      arguments_.push_back(word);
    }
  }

  std::string offer(const std::string& word) const {
    if (const auto equals = word.find('='); is_flag(word) && equals != npos)
      return values_of(flag_called(word.substr(0, equals)), word.substr(equals + 1));
    if (awaited_ && !(awaited_->takes_several() && word.starts_with('-')))
      return values_of(awaited_, word);
    if (word.starts_with('-') && !past_dashes_) return fitting(flags(), word);
    if (!has_command_) return values_of(help_command().options.front(), word);
    const auto argument = next_argument();
    if (argument && argument->takes == Option::Takes::rest && past_dashes_)
      return argument->value == "COMMAND" && arguments_.empty() ? "programs\n" : "files\n";
    if (argument && argument->takes != Option::Takes::rest) return values_of(argument, word);
    return fitting(past_dashes_ ? Choices{} : flags(), word);
  }

 private:
  bool is_flag(const std::string& word) const {
    return !past_dashes_ && word.size() > 1 && word.starts_with('-');
  }

  static std::vector<std::string_view> spellings(const Option& option) {
    auto names = split(option.name, ',');
    for (auto& name : names) name = trim(name);
    return names;
  }

  std::optional<Option> flag_called(std::string_view name) const {
    for (const auto& option : options_)
      if (option.is_flag() && std::ranges::count(spellings(option), name) > 0) return option;
    return std::nullopt;
  }

  void read_value(const std::string& value) {
    if (spellings(*awaited_).back() == "--file") file_ = value;
    if (!awaited_->takes_several()) awaited_.reset();
  }

  Choices flags() const {
    Choices choices;
    for (const auto& option : options_)
      if (option.is_flag()) choices.push_back({std::string(spellings(option).back()), option.help});
    return choices;
  }

  std::optional<Option> next_argument() const {
    auto before = arguments_.size();
    for (const auto& option : options_) {
      if (option.is_flag()) continue;
      if (before == 0 || option.takes_several()) return option;
      --before;
    }
    return std::nullopt;
  }

  std::string values_of(const std::optional<Option>& option, std::string_view start) const {
    constexpr auto paths = std::to_array<std::string_view>({"FILE", "PATH", "HISTORY", "LEDGER"});
    if (option && option->choices) return fitting(option->choices(file_), start);
    if (option && option->value == "DIR") return "folders\n";
    return option && std::ranges::count(paths, option->value) > 0 ? "files\n" : "words\n";
  }

  std::string fitting(const Choices& choices, std::string_view start) const {
    std::string text = "words\n";
    for (const auto& [word, meaning] : choices)
      if (word.starts_with(start) && std::ranges::count(arguments_, word) == 0)
        text += fmt::format("{}\t{}\n", word, shorten(printable(trim(meaning)), 160));
    return text;
  }

  std::vector<Option> options_ = program_options();
  std::string file_ = loader::default_file;
  std::vector<std::string> arguments_;
  std::optional<Option> awaited_;  // the flag whose value comes next
  bool has_command_ = false;
  bool past_dashes_ = false;
};

}  // namespace

std::string suggestions(const std::vector<std::string>& line) {
  try {
    PartialCommand typed;
    for (std::size_t i = 0; i + 1 < line.size(); ++i) typed.read(line[i]);
    return typed.offer(line.empty() ? "" : line.back());
  } catch (const std::exception&) {
    // An unknown command or a bad file offers nothing. Running the line will say what is wrong.
    return "words\n";
  }
}

}  // namespace squall::cli

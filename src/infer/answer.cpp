#include "infer/answer.h"

#include <algorithm>
#include <utility>

#include "base/regex.h"
#include "base/text.h"
#include "infer/answer_json.h"
#include "infer/answer_stream.h"
#include "infer/answer_words.h"
#include "infer/log_lines.h"
#include "protocols/remote_task.h"

namespace squall::infer {
namespace {

// The words of an object that has none of the usual members: its longest sentence, its status, or
// else its flags, so that {"booked": false} is "not booked".
std::string words_of_fields(const boost::json::object& fields) {
  std::string longest, flags;
  for (const auto& [key, value] : fields) {
    const auto text = protocols::text_at(value);
    const bool is_status = key == "status" || key == "outcome";
    if (is_status) flags += text + "\n";
    if (value.is_bool()) flags.append(value.get_bool() ? "" : "not ").append(key).append("\n");
    if (std::ranges::count(text, ' ') >= 2 && text.size() > longest.size()) longest = text;
  }
  return longest.empty() ? replace_all(flags, "_", " ") : longest;
}

// Python prints a dict as {'ok': False}.
std::string dict_as_json(std::string_view text) {
  static const Regex quoted(R"re("([^"]*)"|'([^']*)')re");
  auto json = quoted.replace(text, R"("\1\2")");
  for (const auto& [word, spelling] :
       {std::pair{": True", ": true"}, {": False", ": false"}, {": None", ": null"}})
    json = replace_all(json, word, spelling);
  return json;
}

std::optional<AnswerText> json_answer(std::string_view text) {
  const auto value = text.starts_with("{'") ? protocols::parsed(dict_as_json(text), true)
                                            : protocols::parsed(text, true);
  if (!value.is_structured() && !value.is_string()) return std::nullopt;
  AnswerText answer{
      .text = text_in(value), .by_structure = outcome_in(value), .written = std::string(text)};
  if (answer.text.empty() && value.is_object()) answer.text = words_of_fields(value.get_object());
  return answer;
}

// The state of an A2A task is its claim.
AnswerText answer_of(const protocols::RemoteTask& task, std::string_view raw) {
  using State = protocols::RemoteTask::State;
  AnswerText answer{
      .text = task.text, .streamed = task.streamed, .written = std::string(trim(raw))};
  if (task.state != State::running)
    answer.by_structure =
        task.state == State::completed ? Reading::Says::success : Reading::Says::failure;
  return answer;
}

AnswerText unwrapped(std::string_view raw) {
  if (const auto task = protocols::remote_task_in(raw)) return answer_of(*task, raw);
  if (auto whole = json_answer(raw)) return *whole;
  auto lines = split(raw, '\n');
  for (auto& line : lines)
    if (line.ends_with('\r')) line.remove_suffix(1);
  // Lines of JSON may be a log, so they are joined only once that is taken out.
  auto answer = trim(raw).starts_with('{') ? std::nullopt : joined_stream(lines);
  if (!answer) {
    lines = without_log(std::move(lines));
    answer = joined_stream(lines);
  }
  std::string written;
  for (const auto line : lines) written.append(line).append("\n");
  if (!answer) answer = json_answer(written).value_or(AnswerText{written});
  answer->written = trim(written);
  return *answer;
}

}  // namespace

AnswerText answer_text(std::string_view raw) {
  auto answer = unwrapped(without_colour(raw));
  answer.text = std::string(trim(answer.text));
  return answer;
}

Reading read_answer(const AnswerText& answer) {
  using Says = Reading::Says;
  // A model's structured output arrives as the text of the reply that carries it.
  const auto inner = json_answer(answer.text).value_or(answer);
  const auto reading = read_words(inner.text);
  for (const auto stated : {answer.by_structure, inner.by_structure})
    if (stated && stated != Says::success)
      return {.says = *stated,
              .source = Reading::Source::structure,
              .denies = reading.denies && reading.says == stated,
              .may_deny = reading.may_deny};
  // "status": "ok" may mean only that the agent ran, as exit 0 does, so the words still count.
  const bool stated = answer.by_structure || inner.by_structure;
  return stated && reading.cause == Reading::Cause::no_words
             ? Reading{Says::success, Reading::Source::structure}
             : reading;
}

void prepare_reader() {
  [[maybe_unused]] static const auto reading = read_answer(answer_text("It is ready, I think."));
}

}  // namespace squall::infer

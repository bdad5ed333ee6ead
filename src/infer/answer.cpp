#include "infer/answer.h"

#include <utility>

#include "base/text.h"
#include "infer/answer_json.h"
#include "infer/answer_stream.h"
#include "infer/answer_words.h"
#include "infer/log_lines.h"

namespace squall::infer {
namespace {

std::optional<AnswerText> json_answer(std::string_view text) {
  const auto value = protocols::parsed(text, true);
  if (!value.is_structured() && !value.is_string()) return std::nullopt;
  AnswerText answer{text_in(value), outcome_in(value)};
  // A status in the agent's own words, such as "not_booked".
  for (const auto* key : {"/status", "/outcome"})
    if (answer.text.empty() && !answer.by_structure)
      answer.text = replace_all(protocols::text_at(value, key), "_", " ");
  return answer;
}

AnswerText unwrapped(std::string_view raw) {
  if (auto whole = json_answer(raw)) return *whole;
  auto lines = split(raw, '\n');
  for (auto& line : lines)
    if (line.ends_with('\r')) line.remove_suffix(1);
  // Lines of JSON may be a log, so they are joined only once that is taken out.
  if (auto stream = trim(raw).starts_with('{') ? std::nullopt : joined_stream(lines))
    return *stream;
  lines = without_log(std::move(lines));
  if (auto stream = joined_stream(lines)) return *stream;
  std::string text;
  for (const auto line : lines) text.append(line).append("\n");
  return json_answer(text).value_or(AnswerText{text});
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
  for (const auto stated : {answer.by_structure, inner.by_structure})
    if (stated && stated != Says::success) return {*stated, Reading::Source::structure};
  // "status": "ok" may mean only that the agent ran, as exit 0 does, so the words still count.
  const auto reading = read_words(inner.text);
  const bool stated = answer.by_structure || inner.by_structure;
  if (reading.cause != Reading::Cause::no_words) return reading;
  if (stated) return {Says::success, Reading::Source::structure};
  return reading;
}

}  // namespace squall::infer

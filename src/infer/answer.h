#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "infer/reading.h"

// From a service's reply or a process's standard output to what it says.
namespace squall::infer {

struct AnswerText {
  // What a user would read: a stream joined, the text taken out of JSON, log lines left out.
  std::string text;
  // What an error event, or a field such as "status", says.
  std::optional<Reading::Says> by_structure;
  bool streamed = false;
  std::string written;  // as the agent wrote it, less the log lines
};

AnswerText answer_text(std::string_view raw);

// Structure first, and then the words.
Reading read_answer(const AnswerText& answer);

// Compiles the reader's tables, which takes some milliseconds that a request should not wait for.
void prepare_reader();

}  // namespace squall::infer

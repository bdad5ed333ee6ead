#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "base/error.h"

namespace squall::plan {

template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "no error";
}

// Reads the text without its "§", and expects an error where that stood. The line is ASCII.
template <class Read>
void expect_error_at_mark(std::string text, const std::string& part, const Read& read) {
  const auto mark = text.find("§");
  ASSERT_NE(mark, std::string::npos) << text;
  text.erase(mark, std::string("§").size());
  const auto before = text.substr(0, mark);
  const auto place = "f.yaml:" + std::to_string(1 + std::ranges::count(before, '\n')) + ":" +
                     std::to_string(mark - before.rfind('\n')) + ": ";
  EXPECT_THAT(error_of([&] { read(text); }),
              testing::AllOf(testing::StartsWith(place), testing::HasSubstr(part)))
      << text;
}

}  // namespace squall::plan

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"
#include "protocols/models/model.h"

namespace squall::infer {

// As much of an answer as the agent got, kept in order to recognise it in what the agent does next.
class UnfinishedAnswer {
 public:
  // Text that is also in the task's payload is ignored, since the agent may have it from there.
  UnfinishedAnswer(std::uint64_t call, const protocols::ModelAnswer& turn,
                   std::string_view payload);

  std::uint64_t call() const { return call_; }
  bool text_is_in(std::string_view text) const;
  // Whether the text, the answer's own words aside, calls something incomplete.
  bool is_labelled(std::string_view text) const;
  // Whether the request carries out the tool call whose arguments were cut.
  bool arguments_are_in(const protocols::Request& request, bool is_effect) const;

 private:
  std::uint64_t call_;
  std::vector<std::string> texts_;  // as it is, and as JSON would spell it
  std::string tool_;
  std::string arguments_;
  std::vector<std::string> values_;
};

}  // namespace squall::infer

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"
#include "protocols/models/model.h"

// What to call a program that an agent starts, and whether its model asked for it.
namespace squall::infer {

using Arguments = std::vector<std::string>;

// The texts in a model's answer that may be commands: the strings of its tool calls, and its blocks
// of code.
std::vector<std::string> possible_commands(const protocols::ModelAnswer& answer);

// The longest of those that the arguments run, by themselves or as whole lines of a shell's script.
std::optional<std::string> command_among(const std::vector<std::string>& possible,
                                         const Arguments& arguments);

// "run git push": the program, and the next word if it is a plain one. Any other may be a secret.
protocols::Request command_call(std::string_view command_line);

// As it would be typed: a shell's script, or else the arguments.
std::string command_line_of(const Arguments& arguments);

}  // namespace squall::infer

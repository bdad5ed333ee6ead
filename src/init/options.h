#pragma once

#include <optional>
#include <string>
#include <vector>

#include "init/settings.h"

namespace squall::init {

// What the user asks of `squall init`.
struct InitOptions {
  std::vector<std::string> command;
  std::optional<std::string> payload;
  std::vector<std::string> turns;  // of a conversation; the first is the payload
  std::string url;                 // a service's: a path, or the whole of it
  std::string enqueue;             // a shell line that gives a worker its task
  Duration timeout = 60s;
  bool once = false;  // no run after the first
  bool capture = true;
  bool workspace = true;  // the agent writes in a stand-in for its folder
  Choices choices;
  Settings settings;
  std::string file = "squall.yaml";
  std::string agent_folder = ".";  // from the file's folder to the one where the agent runs

  // One argument with a space in it is a line for the shell, as in the file.
  bool is_shell_line() const {
    return command.size() == 1 && command.front().find(' ') != std::string::npos;
  }
};

}  // namespace squall::init

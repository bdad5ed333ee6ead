#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The Redis protocol, RESP2 and RESP3.
namespace squall::protocols {

// Finds where each command or reply ends without holding it.
class RespFramer {
 public:
  // A client may also send a command as a plain line.
  explicit RespFramer(bool commands) : commands_(commands) {}

  // Takes bytes off the front of `input` up to the end of one value, and returns them.
  std::string_view take(std::string_view& input);

  bool between_values() const { return owed_ == 0; }
  bool malformed() const { return malformed_; }
  // Of the value being read or just read: its first byte, and a command's name in upper case.
  char type() const { return type_; }
  const std::string& verb() const { return verb_; }

 private:
  void end_line(std::string_view line);
  void end_inline(std::string_view line);

  std::string line_;
  std::string verb_;
  std::uint64_t owed_ = 0;  // values still to come, at every depth
  std::uint64_t bulk_ = 0;  // bytes still to come of a bulk string, with its CRLF
  char type_ = 0;
  bool commands_;
  bool in_verb_ = false;
  bool malformed_ = false;
};

struct Resp {
  char type = '_';  // '_' for every kind of nil
  std::string text;
  std::vector<Resp> items;  // a map's keys and values alternate

  bool is_error() const { return type == '-' || type == '!'; }
  bool is_nil() const { return type == '_'; }
};

// Reads as much as is there, so the start of an oversized value can be understood.
Resp parse_resp(std::string_view bytes);
std::vector<std::string> parse_command(std::string_view bytes);

std::string write_resp(const Resp& value);
std::string write_command(const std::vector<std::string>& arguments);

}  // namespace squall::protocols

#include "protocols/http/body.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  return to_lower(c) >= 'a' && to_lower(c) <= 'f' ? to_lower(c) - 'a' + 10 : -1;
}

bool is_control(char c) { return (static_cast<unsigned char>(c) < 0x20 && c != '\t') || c == 0x7F; }

}  // namespace

void BodyFramer::start(Framing framing, std::uint64_t length) {
  left_ = framing == Framing::length ? length : 0;
  line_ = 0;
  repairs_ = false;
  state_ = framing == Framing::chunked       ? State::size
           : framing == Framing::until_close ? State::until_close
           : left_ > 0                       ? State::counted
                                             : State::done;
}

void BodyFramer::start(const Head& head) {
  start(head.framing, head.length);
  repairs_ = head.status != 0;
}

std::string_view BodyFramer::take(std::string_view& input, std::string* content) {
  if (!repaired_.empty()) std::string().swap(repaired_);
  std::size_t used = 0;
  std::size_t copied = 0;  // into repaired_
  while (used < input.size() && !done() && !malformed()) {
    if (state_ != State::counted && state_ != State::data && state_ != State::until_close) {
      const char c = input[used++];
      if (const auto instead = repairs_ ? repair(c) : std::nullopt) {
        repaired_.append(input.substr(copied, used - 1 - copied)).append(*instead);
        copied = used;
      } else {
        state_ = after(c);
      }
      continue;
    }
    const auto piece = input.substr(used, ends_at_close() ? std::string_view::npos : left_);
    if (content != nullptr) content->append(piece);
    used += piece.size();
    if (ends_at_close()) break;
    left_ -= piece.size();
    if (left_ == 0) state_ = state_ == State::data ? State::data_cr : State::done;
  }
  const auto taken = input.substr(copied, used - copied);
  input.remove_prefix(used);
  return copied == 0 ? taken : std::string_view(repaired_.append(taken));
}

// Takes a character of the framing that cannot pass as it is, and returns what passes in its place.
std::optional<std::string_view> BodyFramer::repair(char c) {
  if (c == '\r') return std::nullopt;
  if (c == '\n') {
    if (state_ == State::size_lf || state_ == State::data_lf || state_ == State::trailer_lf ||
        state_ == State::last_lf)
      return std::nullopt;
    state_ = after('\r');
    state_ = after('\n');
    return "\r\n";
  }
  if (state_ == State::size && line_ > 0 && (c == ' ' || c == '\t')) state_ = State::padding;
  if (state_ != State::padding && !(state_ == State::extension && is_control(c)))
    return std::nullopt;
  if (++line_ > limits::http_chunk_line_bytes) state_ = State::malformed;
  return "";
}

BodyFramer::State BodyFramer::after_size(char c) {
  if (const int digit = hex_value(c); digit >= 0) {
    if (left_ >> 56 != 0 || ++line_ > limits::http_chunk_line_bytes) return State::malformed;
    left_ = left_ * 16 + static_cast<unsigned>(digit);
    return State::size;
  }
  if (line_ == 0) return State::malformed;
  if (c == '\r') return State::size_lf;
  return c == ';' ? State::extension : State::malformed;
}

BodyFramer::State BodyFramer::after(char c) {
  const auto expect = [c](char wanted, State next) {
    return c == wanted ? next : State::malformed;
  };
  switch (state_) {
    case State::size: return after_size(c);
    case State::padding:
    case State::extension:
      if (c == '\r') return State::size_lf;
      return is_control(c) || ++line_ > limits::http_chunk_line_bytes ? State::malformed : state_;
    case State::size_lf:
      line_ = 0;
      return expect('\n', left_ > 0 ? State::data : State::trailer_start);
    case State::data_cr: return expect('\r', State::data_lf);
    case State::data_lf: return expect('\n', State::size);
    case State::trailer_start:
    case State::trailer:
      if (c == '\r') return state_ == State::trailer ? State::trailer_lf : State::last_lf;
      return is_control(c) || ++line_ > limits::http_head_bytes ? State::malformed : State::trailer;
    case State::trailer_lf: return expect('\n', State::trailer_start);
    case State::last_lf: return expect('\n', State::done);
    default: return State::malformed;
  }
}

std::string chunk(std::string_view content) {
  return fmt::format("{:x}\r\n{}\r\n", content.size(), content);
}

}  // namespace squall::protocols

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "protocols/http/head.h"

// AWS streams events as binary frames with checksums. squall reads, changes and records them in the
// form of server-sent events, and converts at the edge. aws/event_stream.cpp defines these.
namespace squall::protocols {

inline constexpr std::string_view binary_events_type = "application/vnd.amazon.eventstream";
inline constexpr std::size_t frame_prelude_bytes = 12;

bool has_binary_events(const Head& reply);
// A frame starts with its length, whose first byte is 0. No text does.
inline bool starts_with_frame(std::string_view bytes) { return bytes.starts_with('\0'); }

// The length of the frame that has this prelude; 0 if the prelude is not valid.
std::size_t frame_length(std::string_view prelude);

struct EventText {
  std::string text;
  bool malformed = false;  // what follows the text was no frame; one that is cut short is left out
};

// Each frame's type becomes the `event`, and its payload the `data`. The payload of a `chunk` is
// what its base64 holds.
EventText frames_as_text(std::string_view frames);
// The reverse. A comment becomes an event that SDKs skip, and an `error` becomes an exception.
std::string text_as_frames(std::string_view text);

// Whether an event, in the form of text, is an exception, with which a stream ends.
bool is_exception_event(std::string_view event);

}  // namespace squall::protocols

// A model's reply as binary events. A mutated frame seldom keeps its checksums, so the input is
// also taken as the text of events, and framed first.
#include <algorithm>
#include <iterator>

#include "base/random.h"
#include "base/text.h"
#include "faults/model.h"
#include "fuzz/targets.h"
#include "protocols/apis.h"
#include "protocols/events.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/sse.h"

namespace squall::fuzz {
namespace {

// The text of the frames that the splitter finds, up to the first that is none.
std::string text_of_split(const Pieces& pieces) {
  protocols::EventSplitter splitter(true);
  std::vector<std::string> found;
  std::string given;
  for (const auto& piece : pieces) {
    given += view(piece);
    std::ranges::move(splitter.feed(view(piece)), std::back_inserter(found));
  }
  require(join(found, "") + splitter.rest() == given, "cutting into frames changes no byte");
  return protocols::frames_as_text(join(found, "")).text;
}

void check_frames(std::string_view bytes, Random& random) {
  const auto text = however_split(bytes, text_of_split);
  require(text == protocols::frames_as_text(bytes).text, "the splitter loses no whole frame");
  const auto* api =
      contains(text, "event: chunk") ? &protocols::invoke_api : &protocols::converse_api;
  for (const auto& event : protocols::EventSplitter().feed(text)) protocols::kind_of(api, event);
  require(protocols::tokens_in(api, bytes) >= 0, "tokens are not negative");
  const auto turn = protocols::read_turn(api, text);
  if (!turn) return;
  const plan::Model fault{static_cast<plan::Model::Mode>(random.next() % 6)};
  const auto other =
      faults::altered(fault, *turn, protocols::ToolCall{"", "book", "{}"}).value_or(*turn);
  const auto changed = protocols::text_as_frames(protocols::with_turn(api, text, other));
  require(!protocols::frames_as_text(changed).malformed, "a changed answer is well framed");
  require(protocols::read_turn(api, changed).has_value(), "a changed answer is an answer");
}

}  // namespace

void frames(std::string_view input) {
  Random random(mix(0, input));
  check_frames(input, random);
  const auto framed = protocols::text_as_frames(input);
  check_frames(framed, random);
  if (framed.empty()) return;
  auto damaged = framed;
  damaged[random.next() % damaged.size()] ^= 1;
  require(protocols::frames_as_text(damaged).malformed, "a changed bit is noticed");
  check_frames(damaged, random);
}

}  // namespace squall::fuzz

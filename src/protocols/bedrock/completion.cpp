#include <array>

#include "protocols/models/model_api.h"

// The bodies of those models on Bedrock that only continue a text: Llama, Titan and Mistral.
namespace squall::protocols {
namespace text_completion {
namespace {

struct Family {
  std::string_view text;    // where the answer is, in a whole reply or in a chunk
  std::string_view reason;  // where it says why it stopped
  std::string_view done, length, refusal;
};

constexpr std::array families{
    Family{"/generation", "/stop_reason", "stop", "length", "stop"},
    Family{"/outputs/0/text", "/outputs/0/stop_reason", "stop", "length", "stop"},
    Family{"/choices/0/text", "/choices/0/stop_reason", "stop", "length", "stop"},
    Family{"/results/0/outputText", "/results/0/completionReason", "FINISH", "LENGTH",
           "CONTENT_FILTERED"},
    Family{"/outputText", "/completionReason", "FINISH", "LENGTH", "CONTENT_FILTERED"},
};

const Family* family_of(const bj::value& body) {
  for (const auto& family : families)
    if (at(body, family.text).is_string()) return &family;
  return nullptr;
}

void set(bj::value& body, std::string_view pointer, const bj::value& value) {
  bj::error_code error;
  if (auto* parent = body.find_pointer(pointer.substr(0, pointer.rfind('/')), error))
    as_object(*parent)[pointer.substr(pointer.rfind('/') + 1)] = value;
}

std::optional<ModelAnswer> read(const bj::value& whole) {
  const auto* family = family_of(whole);
  if (family == nullptr) return std::nullopt;
  return ModelAnswer{.text = text_at(whole, family->text),
                     .stop = text_at(whole, family->reason) == family->length
                                 ? ModelAnswer::Stop::length
                                 : ModelAnswer::Stop::done};
}

void write(bj::object& whole, const ModelAnswer& turn, bool /*streamed*/) {
  bj::value body = whole;
  const auto* family = family_of(body);
  if (family == nullptr) return;
  const bool refuses = turn.stop == ModelAnswer::Stop::refusal;
  set(body, family->text, bj::value(refuses ? std::string(refusal_text) : turn.text));
  set(body, family->reason,
      bj::value(turn.stop == ModelAnswer::Stop::length ? family->length
                : refuses                              ? family->refusal
                                                       : family->done));
  whole = as_object(body);
}

// The last chunk, with the text of them all.
bj::value assemble(std::span<const bj::value> events) {
  bj::value whole;
  std::string text;
  for (const auto& event : events)
    if (const auto* family = family_of(event)) {
      text += text_at(event, family->text);
      whole = event;
    }
  if (const auto* family = family_of(whole)) set(whole, family->text, bj::value(text));
  return whole;
}

std::string stream(const bj::value& whole) {
  const auto* family = family_of(whole);
  if (family == nullptr) return data_event(whole);
  std::string out;
  auto chunk = whole;
  set(chunk, family->reason, nullptr);
  for (const auto& text : fragments(text_at(whole, family->text))) {
    set(chunk, family->text, bj::value(text));
    out += data_event(chunk);
  }
  chunk = whole;
  set(chunk, family->text, "");
  return out + data_event(chunk);
}

std::int64_t tokens(const bj::value& whole) {
  return count_at(whole, "/prompt_token_count") + count_at(whole, "/generation_token_count") +
         count_at(whole, "/inputTextTokenCount") + count_at(whole, "/results/0/tokenCount");
}

EventKind kind(const bj::value& event) {
  const auto* family = family_of(event);
  if (family == nullptr) return EventKind::framing;
  if (!text_at(event, family->reason).empty()) return EventKind::last;
  return text_at(event, family->text).empty() ? EventKind::framing : EventKind::content;
}

}  // namespace
}  // namespace text_completion

// Only invoke.cpp uses it, so it serves no path.
extern const Api completion_api{.kind = text_completion::kind,
                                .read = text_completion::read,
                                .write = text_completion::write,
                                .assemble = text_completion::assemble,
                                .stream = text_completion::stream,
                                .tokens = text_completion::tokens};

}  // namespace squall::protocols

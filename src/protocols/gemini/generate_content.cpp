#include "protocols/models/model_api.h"

// Gemini's generateContent. Each event of a stream has the form of a whole reply.
namespace squall::protocols {
namespace gemini {
namespace {

const bj::array& parts_of(const bj::value& whole) {
  return items_at(whole, "/candidates/0/content/parts");
}

bool is_text(const bj::value& part) {
  return at(part, "/text").is_string() && at(part, "/thought") != true;
}

void set_parts(bj::object& whole, bj::array parts) {
  first_object(whole["candidates"])["content"] =
      bj::object{{"role", "model"}, {"parts", std::move(parts)}};
}

std::optional<ModelAnswer> read(const bj::value& whole) {
  if (!at(whole, "/candidates/0").is_object()) return std::nullopt;
  ModelAnswer turn;
  for (const auto& part : parts_of(whole)) {
    if (is_text(part)) turn.text += text_at(part, "/text");
    if (const auto& call = at(part, "/functionCall"); call.is_object())
      turn.calls.push_back({text_at(call, "/id"), text_at(call, "/name"),
                            at(call, "/args").is_object() ? bj::serialize(at(call, "/args")) : "{}",
                            text_at(part, "/thoughtSignature")});
  }
  const auto reason = text_at(whole, "/candidates/0/finishReason");
  if (reason == "MAX_TOKENS") turn.stop = ModelAnswer::Stop::length;
  if (reason == "SAFETY") turn.stop = ModelAnswer::Stop::refusal;
  return turn;
}

// A part is changed in place where it can be, since it may carry a `thoughtSignature`.
void write(bj::object& whole, const ModelAnswer& turn, bool /*streamed*/) {
  bj::array parts, calls;
  bj::object text;
  const bj::value original = whole;
  for (const auto& part : parts_of(original)) {
    if (at(part, "/functionCall").is_object())
      calls.push_back(part);
    else if (!is_text(part))
      parts.push_back(part);
    else if (text.empty() || !at(part, "/thoughtSignature").is_null())
      text = part.get_object();
  }
  text["text"] = turn.text;
  if (!turn.text.empty() || turn.calls.empty()) parts.push_back(text);
  calls.resize(turn.calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    // A call comes whole or not at all.
    bj::object call{{"name", turn.calls[i].name}, {"args", parsed(turn.calls[i].arguments)}};
    if (!call["args"].is_object()) continue;
    if (!turn.calls[i].id.empty()) call["id"] = turn.calls[i].id;
    as_object(calls[i])["functionCall"] = std::move(call);
    if (!turn.calls[i].signature.empty())
      calls[i].get_object()["thoughtSignature"] = turn.calls[i].signature;
    parts.push_back(calls[i]);
  }
  set_parts(whole, std::move(parts));
  auto& candidate = first_object(whole["candidates"]);
  candidate["finishReason"] = turn.stop == ModelAnswer::Stop::length    ? "MAX_TOKENS"
                              : turn.stop == ModelAnswer::Stop::refusal ? "SAFETY"
                                                                        : "STOP";
  if (turn.stop == ModelAnswer::Stop::refusal) candidate.erase("content");
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::object whole;
  bj::array parts;
  for (const auto& event : events) {
    for (const auto& [key, value] : event.get_object()) whole[key] = value;
    parts.insert(parts.end(), parts_of(event).begin(), parts_of(event).end());
  }
  set_parts(whole, std::move(parts));
  return whole;
}

std::string stream(const bj::value& whole) {
  bj::array pieces;
  for (const auto& part : parts_of(whole)) {
    auto texts = is_text(part) ? fragments(text_at(part, "/text")) : std::vector<std::string>{};
    for (std::size_t i = 0; i + 1 < texts.size(); ++i)
      pieces.push_back(bj::object{{"text", texts[i]}});
    pieces.push_back(part);
    if (!texts.empty()) pieces.back().get_object()["text"] = texts.back();
  }
  std::string out;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    auto chunk = whole.get_object();
    set_parts(chunk, bj::array(1, pieces[i]));
    if (i + 1 < pieces.size()) first_object(chunk["candidates"]).erase("finishReason");
    out += data_event(chunk);
  }
  return out.empty() ? data_event(whole) : out;
}

std::int64_t tokens(const bj::value& whole) {
  return count_at(whole, "/usageMetadata/totalTokenCount");
}

EventKind kind(const bj::value& event) {
  if (!text_at(event, "/candidates/0/finishReason").empty() ||
      !text_at(event, "/promptFeedback/blockReason").empty())
    return EventKind::last;
  const auto turn = read(event);
  return turn && (!turn->text.empty() || !turn->calls.empty()) ? EventKind::content
                                                               : EventKind::framing;
}

// The API also sends this with no `data:`, which the SDK sees only if it comes in a read of its
// own.
std::string error(const Request& /*request*/) {
  return data_event(bj::object{
      {"error", bj::object{{"code", 503},
                           {"message", "The model is overloaded. Please try again later."},
                           {"status", "UNAVAILABLE"}}}});
}

bool serves(std::string_view path) { return lower(path).ends_with("generatecontent"); }

}  // namespace
}  // namespace gemini

extern const Api gemini_api{.kind = gemini::kind,
                            .error = gemini::error,
                            .serves = gemini::serves,
                            .read = gemini::read,
                            .write = gemini::write,
                            .assemble = gemini::assemble,
                            .stream = gemini::stream,
                            .tokens = gemini::tokens};

}  // namespace squall::protocols

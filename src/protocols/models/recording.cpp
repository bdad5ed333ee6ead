#include "protocols/models/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json_fields.h"
#include "base/random.h"
#include "base/regex.h"
#include "protocols/api.h"
#include "protocols/http/binary_events.h"
#include "protocols/json.h"
#include "protocols/models/model.h"

namespace squall::protocols {

void fields(Recording::Entry& x, auto&& f) {
  f("call", x.call);
  f("request", x.request);
  f("ids", x.ids);
  f("status", x.status);
  f("streamed", x.streamed);
  f("body", x.body);
}

namespace {

constexpr std::int64_t recording_version = 1;

// Part of the file's format: a change to it would lose every recorded request.
const Regex& volatile_text() {
  static const Regex pattern(
      R"(sq-[0-9a-f]{8}-\d{5})"                                                     // the task's id
      R"(|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"                    // a UUID
      R"(|\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?)"  // a date
      R"(|\b\d\d:\d\d:\d\d(?:\.\d+)?|\b\d{10,}(?:\.\d+)?)"                          // a time
      R"(|\b[A-Za-z]+[_-][A-Za-z0-9]*\d[A-Za-z0-9]*\b|\b[0-9a-f]{16,}\b)");  // evt_17, random
  return pattern;
}

template <class Change>
std::string with_each(const Regex& pattern, std::string_view text, Change change) {
  std::string out;
  while (const auto found = pattern.first_match(text)) {
    out.append(text.begin(), found->begin()).append(change(*found));
    text = {found->end(), text.end()};
  }
  return out.append(text);
}

struct Question {
  std::string digest;
  std::vector<std::string> ids;  // distinct, in order
  std::vector<std::string> id_digests;

  std::size_t place_of(std::string_view id) const {
    return static_cast<std::size_t>(std::ranges::find(ids, id) - ids.begin());
  }
};

Question question_of(const Request& request) {
  const auto value = parsed(request.body);
  Question question;
  std::map<std::string, std::size_t, std::less<>> places;
  const auto general =
      with_each(volatile_text(), value.is_null() ? request.body : bj::serialize(value),
                [&](std::string_view id) {
                  const auto [place, is_new] = places.emplace(id, places.size());
                  if (is_new) {
                    question.ids.emplace_back(id);
                    question.id_digests.push_back(id.starts_with("sq-") ? "task" : digest(id, 8));
                  }
                  return fmt::format("<{}>", place->second);
                });
  // A model's name may look like an id, so it is added as it stands.
  question.digest = digest(
      fmt::format("{} {} {} {}", request.verb, request.path, text_at(value, "/model"), general),
      32);
  return question;
}

// A stream may split an id between two events, where it could not be replaced.
std::string with_ids_whole(const Question& question, const Api* api, const Reply& reply) {
  const auto turn = reply.streamed ? read_turn(api, reply.body) : std::nullopt;
  if (!turn) return reply.body;
  auto said = turn->text;
  for (const auto& call : turn->calls) said += call.arguments;
  const bool repeats =
      std::ranges::any_of(question.ids, [&](const auto& id) { return contains(said, id); });
  return repeats ? with_turn(api, reply.body, *turn) : reply.body;
}

// Every poll is the same request, so one that found the work unfinished would be replayed for ever.
bool is_unfinished_poll(const Recording::Entry& entry) {
  if (!entry.call.starts_with("GET ")) return false;
  const auto status = text_at(parsed(entry.body), "/status");
  return status == "queued" || status == "in_progress";
}

}  // namespace

Recording::Recording(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::size_t number = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    const auto value = parsed(line);
    try {
      // Two runs that begin one file, or a merge of two files, leave a second header.
      if (const auto version = count_at(value, "/squall_replay"); version != 0) {
        if (version != recording_version)
          throw UsageError(fmt::format("its format is {}, and this squall reads {}; upgrade squall",
                                       version, recording_version));
        has_header_ = true;
        continue;
      }
      if (!has_header_ || text_at(value, "/request").empty())
        throw UsageError("this is not a line that squall recorded");
      Entry entry;
      json::read(value, entry);
      if (entry.status / 100 != 2) throw UsageError("only a reply with a 2xx status is recorded");
      if (!is_unfinished_poll(entry)) entries_.emplace(entry.request, entry);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", number, error.what()));
    }
  }
}

std::optional<HttpReply> Recording::find(const Request& request, bool exactly) const {
  const auto question = question_of(request);
  const Entry* best = nullptr;
  std::size_t most = 0;
  for (auto [next, end] = entries_.equal_range(question.digest); next != end; ++next) {
    const auto& ids = next->second.ids;
    std::size_t same = 0;
    for (std::size_t i = 0; i < std::min(ids.size(), question.ids.size()); ++i)
      same += ids[i] == question.id_digests[i] ? 1 : 0;
    if (best != nullptr && same <= most) continue;
    best = &next->second;
    most = same;
  }
  if (best == nullptr || (exactly && most < question.ids.size())) return std::nullopt;
  static const Regex placeholder(R"(\{\{squall-id-\d+\}\})");
  return HttpReply{
      best->status, best->streamed ? "Content-Type: text/event-stream\r\n" : std::string(json_type),
      with_each(placeholder, best->body, [&](std::string_view text) {
        const auto digits = text.substr(text.rfind('-') + 1);
        const auto place =
            parse_number<std::size_t>(digits.substr(0, digits.size() - 2)).value_or(npos);
        return place < question.ids.size() ? question.ids[place] : std::string(text);
      })};
}

HttpReply as_sent_by(const Api* api, HttpReply recorded) {
  if (api == nullptr || !api->binary_events || !contains(recorded.fields, "text/event-stream"))
    return recorded;
  return {recorded.status, fmt::format("Content-Type: {}\r\n", binary_events_type),
          text_as_frames(recorded.body)};
}

std::string Recording::add(const Request& request, const Reply& reply) {
  const auto question = question_of(request);
  const Entry entry{request.verb + " " + request.path,
                    question.digest,
                    question.id_digests,
                    reply.status,
                    reply.streamed,
                    with_each(volatile_text(), with_ids_whole(question, request.api, reply),
                              [&](std::string_view id) {
                                const auto place = question.place_of(id);
                                return place < question.ids.size()
                                           ? fmt::format("{{{{squall-id-{}}}}}", place)
                                           : std::string(id);
                              })};
  if (is_unfinished_poll(entry)) return "";
  entries_.emplace(entry.request, entry);
  const auto header = std::exchange(has_header_, true)
                          ? ""
                          : fmt::format("{{\"squall_replay\":{}}}\n", recording_version);
  return header + bj::serialize(json::write(entry)) + "\n";
}

}  // namespace squall::protocols

#include "runner/model_reader.h"

#include <string>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "infer/reader_prompt.h"
#include "net/fetch.h"

namespace squall::runner {
namespace {

const history::Reading no_model_reading{.source = history::Reading::Source::model,
                                        .cause = history::Reading::Cause::model_unreachable};

net::ApiRequest request_to(const plan::Reader& reader, const std::string& answer) {
  constexpr std::string_view path = "/chat/completions";
  auto url = reader.url.text();
  if (url.ends_with('/')) url.pop_back();
  if (!contains(url, path)) url += path;
  return {.method = "POST",
          .url = url,
          .body = infer::reader_prompt(reader.model, answer),
          .bearer_token = reader.key,
          .max_reply_bytes = limits::reader_reply_bytes,
          .timeout = reader.timeout};
}

history::Reading ask_model(const net::ApiRequest& request, const std::atomic<bool>* abandoned) {
  const auto response = net::fetch(request, [&] {
    if (*abandoned) throw Interrupted();
  });
  return response.status / 100 == 2 ? infer::reading_in_reply(response.body) : no_model_reading;
}

}  // namespace

bool ModelReader::advance() {
  if (!task_.reader) return true;
  bool is_down = false;
  questions_.remove_if([&](Question& question) {
    if (question.reading.wait_for(0s) != std::future_status::ready) return false;
    const auto reading = question.reading.get();
    is_down = is_down || reading == no_model_reading;
    record(question.task, question.turn, reading);
    return true;
  });
  // Where the model is down, the answers that wait do not each sit out its timeout.
  while (questions_.size() < limits::reader_requests) {
    const auto unread = tracker_.take_unread();
    if (!unread) break;
    if (is_down)
      record(unread->task, unread->turn, no_model_reading);
    else
      questions_.push_back({unread->task, unread->turn,
                            std::async(std::launch::async, ask_model,
                                       request_to(*task_.reader, unread->text), &abandoned_)});
  }
  return questions_.empty();
}

void ModelReader::record(const std::string& task, std::optional<int> turn,
                         history::Reading reading) {
  reading.turn = turn;
  tracker_.read_by_model(task, reading);
}

}  // namespace squall::runner

#include "runner/replay.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "protocols/models/recording.h"
#include "runner/runs.h"

namespace squall::runner {
namespace {

using Unrecorded = plan::Replay::Unrecorded;

class ModelReplayer {
 public:
  ModelReplayer(const plan::Plan& plan, const plan::Dependency& model,
                std::function<void(const history::Gap&)> trouble)
      : model_(model), file_(model.replay->file), recording_(open()), trouble_(std::move(trouble)) {
    know_secrets(plan, redactor_);
  }

  std::optional<protocols::HttpReply> reply_to(const protocols::Request& request) {
    // While recording, a request that differs in an id may deserve an answer of its own.
    auto reply = recording_.find(request, records());
    if (reply) {
      reply->body = redactor_.unsealed(reply->body);
      return protocols::as_sent_by(request.api, std::move(*reply));
    }
    if (model_.replay->unrecorded != Unrecorded::inconclusive) return std::nullopt;
    const auto what = fmt::format("a request to {} ({}) was never recorded", model_.name,
                                  redactor_.evidence(request.verb + " " + request.path));
    trouble_({what,
              "Run the experiment once with `--record`, which asks the real model and saves its "
              "reply."});
    return protocols::proxy_error(400, what);
  }

  // Errors are not recorded: they are transient, and say nothing of what the model would answer.
  void record(const protocols::Request& request, protocols::Reply reply) {
    if (!records() || reply.status / 100 != 2 || reply.unseen) return;
    redactor_.learn(request.credential.substr(request.credential.find(' ') + 1));
    // The final redaction comes below, once the recording has marked the ids that the request held.
    reply.body = redactor_.unsealed(redactor_.without_known(redactor_.sealed(reply.body)));
    // One write, so that runs which record together leave whole lines.
    const auto lines = from_utf8((std::exchange(lacks_newline_, false) ? "\n" : "") +
                                     redactor_.sealed(recording_.add(request, reply)),
                                 encoding_);
    const Fd file(::open(file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!file || write(file.get(), lines.data(), lines.size()) != std::ssize(lines))
      trouble_(
          {fmt::format("a reply could not be saved in {}: {}", printable(file_), system_reason()),
           "Make room for it, and record again."});
  }

 private:
  bool records() const { return model_.replay->unrecorded == Unrecorded::record; }

  protocols::Recording open() {
    auto text = read_file_if_present(file_, limits::recording_bytes);
    if (!text && model_.replay->unrecorded == Unrecorded::inconclusive)
      throw UsageError(
          "nothing has been recorded for {}: there is no {}. Run once with `squall run --record`.",
          model_.name, printable(file_));
    if (!text && records()) write_file(file_, "");
    if (text) encoding_ = encoding_of(*text);
    if (encoding_ != "UTF-8") text = to_utf8(*text);
    if (text) refuse_nul_bytes(*text, printable(file_));
    lacks_newline_ = text && !text->empty() && !text->ends_with('\n');
    try {
      return protocols::Recording(text.value_or(""));
    } catch (const UsageError& error) {
      throw UsageError("{}:{}", printable(file_), error.what());
    }
  }

  const plan::Dependency& model_;
  const std::string& file_;
  std::string encoding_ = "UTF-8";
  bool lacks_newline_ = false;
  protocols::Recording recording_;
  std::function<void(const history::Gap&)> trouble_;
  Redactor redactor_;
};

}  // namespace

relay::Replayer replayer_for(const plan::Plan& plan, const plan::Dependency& model,
                             std::function<void(const history::Gap&)> trouble) {
  const auto replayer = std::make_shared<ModelReplayer>(plan, model, std::move(trouble));
  return {[replayer](const protocols::Request& request) { return replayer->reply_to(request); },
          [replayer](const protocols::Request& request, const protocols::Reply& reply) {
            replayer->record(request, reply);
          }};
}

}  // namespace squall::runner

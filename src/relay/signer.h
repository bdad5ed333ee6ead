#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "base/url.h"
#include "plan/plan.h"
#include "protocols/http/body.h"
#include "protocols/signature.h"

// A client that dials squall's address signs that Host, which the upstream may not answer to.
namespace squall::relay {

// The keys that squall was given for one route. Threads share it.
class Keyring {
 public:
  // It looks in squall's environment, in that environment with the `agent`'s variables, and in a
  // `.env` file, which many agents load themselves.
  explicit Keyring(plan::Pairs agent = {}, std::string dotenv_path = "")
      : agent_(std::move(agent)), dotenv_path_(std::move(dotenv_path)) {}

  // Nothing is read until this is called. A key that is not known has the files read again, as
  // they may have been renewed.
  std::vector<std::string> secrets_of(const std::string& key_id);

  // Once the upstream has served a request with squall's Host, that Host explains no refusal.
  std::atomic<bool> upstream_takes_any_host = false;
  // Set where a refusal must be reported even if no experiment follows the call.
  std::function<void(const protocols::Unseen&)> on_first_refusal;
  std::atomic<bool> was_refused = false;

 private:
  void read_keys();

  plan::Pairs agent_;
  std::string dotenv_path_;
  std::mutex mutex_;
  std::vector<protocols::SigningKey> keys_;
  std::optional<Duration> read_at_;
};

// One such request on its way to the upstream. It is signed again only if its sender has shown that
// it knows the same secret, so it gains no rights. Otherwise it goes on exactly as it was signed.
class Signer {
 public:
  // `listener` is squall's URL for the upstream, and `host` is the upstream's own Host.
  Signer(Keyring& keyring, const Url& listener, const std::string& host)
      : keyring_(keyring), listener_(listener), host_(host) {}

  // Takes the request's bytes, of which the first hold its whole head, and gives those that are
  // ready to be sent. That is none while it waits for the end of a body that is signed.
  std::string take(std::string_view bytes);
  bool is_done() const { return done_; }
  // True once, if the client sends the body that is waited for only after a "100 Continue".
  bool owes_continue() { return std::exchange(owes_continue_, false); }

  // Call it with the reply's head. `refusal` then says whether squall's address may be the cause.
  void on_reply(const protocols::Head& reply, std::string_view upstream_host);
  const std::optional<protocols::Unseen>& refusal() const { return refusal_; }

 private:
  std::string_view begin(std::string_view bytes);
  std::string finish();

  Keyring& keyring_;
  const Url& listener_;
  const std::string& host_;
  std::vector<std::string> secrets_;
  std::string head_;
  std::string body_;     // as it came
  std::string content_;  // without chunk framing
  protocols::BodyFramer framer_;
  std::optional<protocols::NotSignedAgain> obstacle_;
  std::optional<protocols::Unseen> refusal_;
  bool needs_body_ = false;
  bool owes_continue_ = false;
  bool done_ = false;
};

}  // namespace squall::relay

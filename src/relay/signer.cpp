#include "relay/signer.h"

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "plan/dotenv.h"

namespace squall::relay {
namespace {

using protocols::NotSignedAgain;

// A file that cannot be read holds no key. If one is then missed, the refusal says so.
std::string key_file_text(const std::string& path) {
  try {
    return read_file_if_present(path, limits::file_bytes).value_or("");
  } catch (const std::runtime_error&) {
    return "";
  }
}

plan::Pairs dotenv_variables(const std::string& path) {
  const auto unset = [](const std::string& /*name*/) { return std::optional<std::string>(); };
  try {
    return path.empty() ? plan::Pairs() : plan::read_dotenv(path, unset);
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

void Keyring::read_keys() {
  keys_.clear();
  for (const auto& overrides : {plan::Pairs(), agent_, dotenv_variables(dotenv_path_)}) {
    const auto variable = [&](const std::string& name) {
      auto value = environment_variable(name.c_str());
      for (const auto& [other, overriding] : overrides)
        if (other == name) value = overriding;
      return value;
    };
    std::ranges::move(protocols::signing_keys(variable, key_file_text), std::back_inserter(keys_));
  }
  read_at_ = monotonic_now();
}

std::vector<std::string> Keyring::secrets_of(const std::string& key_id) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(keys_, key_id, &protocols::SigningKey::id) == 0 &&
      (!read_at_ || monotonic_now() - *read_at_ >= limits::signing_keys_reread))
    read_keys();
  std::vector<std::string> secrets;
  for (const auto& [id, secret] : keys_)
    if (id == key_id && std::ranges::count(secrets, secret) == 0) secrets.push_back(secret);
  return secrets;
}

// Returns what follows the head.
std::string_view Signer::begin(std::string_view bytes) {
  const auto request = protocols::parse_request(bytes);
  head_ = request.raw;
  obstacle_ = protocols::obstacle_to_signing(request, listener_);
  if (!obstacle_) secrets_ = keyring_.secrets_of(protocols::signing_key_id(request));
  if (!obstacle_ && secrets_.empty()) obstacle_ = NotSignedAgain::no_key;
  needs_body_ = !obstacle_ && protocols::signs_body(request);
  framer_.start(request.framing, request.length);
  bytes.remove_prefix(head_.size());
  owes_continue_ =
      needs_body_ && !framer_.done() && bytes.empty() && !request.field("expect").empty();
  return bytes;
}

std::string Signer::take(std::string_view bytes) {
  if (head_.empty()) bytes = begin(bytes);
  body_ += bytes;
  if (!needs_body_) return finish();
  framer_.take(bytes, &content_);
  if (body_.size() > limits::signed_body_bytes) obstacle_ = NotSignedAgain::too_large;
  return framer_.done() || obstacle_ ? finish() : "";
}

std::string Signer::finish() {
  done_ = true;
  std::optional<std::string> head;
  for (const auto& secret : secrets_)
    if (!head && !obstacle_)
      head = protocols::signed_again(protocols::parse_request(head_), content_, host_, secret);
  if (!head && !obstacle_) obstacle_ = NotSignedAgain::wrong_key;
  std::string().swap(content_);
  return head.value_or(head_) + std::exchange(body_, {});
}

void Signer::on_reply(const protocols::Head& reply, std::string_view upstream_host) {
  if (!obstacle_) return;
  if (reply.status / 100 == 2) keyring_.upstream_takes_any_host = true;
  if (keyring_.upstream_takes_any_host || !protocols::may_refuse_host(reply, upstream_host)) return;
  refusal_ = protocols::explain(*obstacle_);
  if (keyring_.on_first_refusal && !keyring_.was_refused.exchange(true))
    keyring_.on_first_refusal(*refusal_);
}

}  // namespace squall::relay

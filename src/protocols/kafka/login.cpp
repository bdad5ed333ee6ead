#include "protocols/kafka/login.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/base64.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"

// PLAIN is RFC 4616, and SCRAM is RFC 5802.
namespace squall::protocols::kafka {
namespace {

std::string_view value_after(std::string_view start, std::string_view list, char separator) {
  for (const auto part : split(list, separator))
    if (part.starts_with(start)) return part.substr(start.size());
  return {};
}

unsigned char* octets(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string keyed_hash(const EVP_MD* hash, const std::string& key, std::string text) {
  std::string result(key.size(), '\0');
  HMAC(hash, key.data(), static_cast<int>(key.size()), octets(text), text.size(), octets(result),
       nullptr);
  return result;
}

}  // namespace

Login::Login(const Url& url)
    : user_(url.user()), password_(url.password()), nonce_(random_hex(32)) {
  if (const auto named = value_after("mechanism=", url.query, '&'); !named.empty())
    mechanism_ = upper(named);
}

std::string Login::introduction() const {
  return fmt::format("n={},r={}", replace_all(replace_all(user_, "=", "=3D"), ",", "=2C"), nonce_);
}

std::string Login::first_token() const {
  return mechanism_ == "PLAIN" ? '\0' + user_ + '\0' + password_ : "n,," + introduction();
}

std::optional<std::string> Login::answer(std::string_view token) {
  if (mechanism_ == "PLAIN" || (!expected_.empty() && value_after("v=", token, ',') == expected_))
    return "";
  const auto nonce = value_after("r=", token, ',');
  auto salt = from_base64(value_after("s=", token, ','));
  const auto iterations = parse_number<int>(value_after("i=", token, ',')).value_or(0);
  if (!expected_.empty() || !nonce.starts_with(nonce_) || iterations < 1 ||
      iterations > limits::scram_iterations)
    return std::nullopt;
  const auto* hash = mechanism_.ends_with("512") ? EVP_sha512() : EVP_sha256();
  std::string salted(static_cast<std::size_t>(EVP_MD_get_size(hash)), '\0');
  PKCS5_PBKDF2_HMAC(password_.data(), static_cast<int>(password_.size()), octets(salt),
                    static_cast<int>(salt.size()), iterations, hash, EVP_MD_get_size(hash),
                    octets(salted));
  const auto client_key = keyed_hash(hash, salted, "Client Key");
  auto stored_key = client_key;
  EVP_Digest(client_key.data(), client_key.size(), octets(stored_key), nullptr, hash, nullptr);
  const auto last = fmt::format("c=biws,r={}", nonce);
  const auto exchange = fmt::format("{},{},{}", introduction(), token, last);
  auto proof = keyed_hash(hash, stored_key, exchange);
  for (std::size_t i = 0; i < proof.size(); ++i)
    proof[i] = static_cast<char>(proof[i] ^ client_key[i]);
  expected_ = to_base64(keyed_hash(hash, keyed_hash(hash, salted, "Server Key"), exchange));
  return last + ",p=" + to_base64(proof);
}

}  // namespace squall::protocols::kafka

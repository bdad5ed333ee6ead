#include "protocols/postgres/login.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <utility>

#include "base/base64.h"
#include "base/random.h"
#include "base/text.h"
#include "protocols/postgres/messages.h"
#include "protocols/postgres/opening.h"

// SCRAM-SHA-256 is RFC 5802 and RFC 7677.
namespace squall::protocols::postgres {
namespace {

constexpr std::uint64_t cleartext_password = 3;
constexpr std::uint64_t sasl_offer = 10;
constexpr std::uint64_t sasl_challenge = 11;
constexpr std::uint64_t sasl_outcome = 12;
constexpr std::string_view mechanism = "SCRAM-SHA-256";

using ScramKey = std::array<unsigned char, 32>;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

ScramKey signed_with(const ScramKey& key, std::string_view text) {
  ScramKey result{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(text), text.size(),
       result.data(), nullptr);
  return result;
}

std::string encoded_key(const ScramKey& key) {
  return to_base64({reinterpret_cast<const char*>(key.data()), key.size()});
}

std::string_view scram_attribute(std::string_view text, std::string_view start) {
  for (const auto part : split(text, ','))
    if (part.starts_with(start)) return part.substr(start.size());
  return {};
}

}  // namespace

bool Login::from_server(std::string_view request, bool client_has_tls) {
  auto body = body_of(request);
  const auto code = body.number(4);
  if (step_ == Step::passing) {
    if (code != sasl_offer || !contains(body.rest, "-PLUS")) return true;
    if (client_has_tls) step_ = Step::awaits_password;
    sink_.pass(Side::client,
               client_has_tls
                   ? message('R', big_endian(cleartext_password, 4))
                   : text_message('R', big_endian(sasl_offer, 4).append(mechanism) + '\0'));
  } else if (step_ == Step::awaits_challenge && code == sasl_challenge) {
    answer(body.rest);
  } else if (step_ == Step::awaits_signature && code == sasl_outcome &&
             scram_attribute(body.rest, "v=") == signature_) {
    step_ = Step::passing;
  } else if (step_ != Step::failed) {
    fail("the server did not prove that it knows the password");
  }
  return false;
}

bool Login::from_client(std::string_view response) {
  if (step_ != Step::awaits_password) return step_ == Step::passing;
  step_ = Step::awaits_challenge;
  password_ = body_of(response).text();
  nonce_ = random_hex(32);
  // The server takes the user's name from the startup packet.
  const auto first = "n,,n=,r=" + nonce_;
  sink_.pass(Side::server,
             message('p', std::string(mechanism) + '\0' + big_endian(first.size(), 4) + first));
  return false;
}

void Login::answer(std::string_view challenge) {
  const auto password = std::exchange(password_, {});
  const auto nonce = scram_attribute(challenge, "r=");
  const auto salt = from_base64(scram_attribute(challenge, "s="));
  const auto iterations = parse_number<int>(scram_attribute(challenge, "i=")).value_or(0);
  if (!nonce.starts_with(nonce_) || iterations < 1 || iterations > limits::scram_iterations)
    return fail("the server's SCRAM challenge is malformed, or asks for too many iterations");
  ScramKey salted{};
  PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), unsigned_bytes(salt),
                    static_cast<int>(salt.size()), iterations, EVP_sha256(),
                    static_cast<int>(salted.size()), salted.data());
  const auto client_key = signed_with(salted, "Client Key");
  ScramKey stored_key{};
  EVP_Digest(client_key.data(), client_key.size(), stored_key.data(), nullptr, EVP_sha256(),
             nullptr);
  const auto last = fmt::format("c=biws,r={}", nonce);
  const auto exchange = fmt::format("n=,r={},{},{}", nonce_, challenge, last);
  auto proof = signed_with(stored_key, exchange);
  for (std::size_t i = 0; i < proof.size(); ++i) proof[i] ^= client_key[i];
  signature_ = encoded_key(signed_with(signed_with(salted, "Server Key"), exchange));
  step_ = Step::awaits_signature;
  sink_.pass(Side::server, message('p', last + ",p=" + encoded_key(proof)));
}

void Login::fail(const std::string& why) {
  step_ = Step::failed;
  give_up(sink_, why);
}

}  // namespace squall::protocols::postgres

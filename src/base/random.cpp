#include "base/random.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <span>
#include <vector>

#include "base/error.h"

namespace squall {
namespace {

std::string hex(std::span<const unsigned char> bytes, std::size_t digits) {
  const auto needed = bytes.first(std::min(bytes.size(), (digits + 1) / 2));
  return fmt::format("{:02x}", fmt::join(needed, "")).substr(0, digits);
}

}  // namespace

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t z = (seed + 1) * 0x9E3779B97F4A7C15 + value * 0xD1B54A32D192ED03;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

std::uint64_t mix(std::uint64_t seed, std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return mix(seed, hash);
}

Duration Random::up_to(Duration most) {
  return Duration(next() % (static_cast<std::uint64_t>(most.count()) + 1));
}

std::string random_hex(std::size_t digits) {
  std::vector<unsigned char> bytes(digits / 2 + 1);
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1)
    throw RunError("the system has no source of random numbers");
  return hex(bytes, digits);
}

std::string digest(std::string_view text, std::size_t digits) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  // SHA256() looks the algorithm up on each call, which costs more than hashing a short text.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  EVP_Digest(text.data(), text.size(), bytes.data(), nullptr, sha256, nullptr);
  return hex(bytes, digits);
}

}  // namespace squall

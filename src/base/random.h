#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

namespace squall {

// A fast hash that is the same on every machine and in every release, so seeds replay.
std::uint64_t mix(std::uint64_t seed, std::uint64_t value);
std::uint64_t mix(std::uint64_t seed, std::string_view text);

// A seeded stream of numbers (SplitMix64).
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  std::uint64_t next() { return mix(state_++, 0); }
  Duration up_to(Duration most);

 private:
  std::uint64_t state_;
};

// Unpredictable hex digits, for ids and tokens.
std::string random_hex(std::size_t digits);

// The first hex digits of the SHA-256 of the text.
std::string digest(std::string_view text, std::size_t digits = 16);

}  // namespace squall

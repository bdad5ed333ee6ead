#include "blast/recent_keys.h"

#include <algorithm>

#include "base/limits.h"
#include "base/random.h"

namespace squall::blast {
namespace {

constexpr std::size_t words = limits::recent_key_bits / 64;
constexpr int bits_per_key = 5;

// A key's bits all lie in one word, so that adding it touches one cache line.
std::size_t word_of(RecentKeys::Hash key) { return (key >> (6 * bits_per_key)) % words; }

std::uint64_t bits_of(RecentKeys::Hash key) {
  std::uint64_t bits = 0;
  for (int i = 0; i < bits_per_key; ++i) bits |= std::uint64_t{1} << ((key >> (6 * i)) & 63);
  return bits;
}

}  // namespace

RecentKeys::Hash RecentKeys::hash_of(std::string_view key) {
  return mix(0, key) % (words << (6 * bits_per_key));
}

RecentKeys::RecentKeys(Duration lifetime)
    : lifetime_(lifetime), generations_{Generation(words), Generation(words)} {}

RecentKeys::RecentKeys(RecentKeys& other, Duration now) : RecentKeys(other.lifetime_) {
  other.forget_old(now);
  period_ = other.period_.load();
  for (std::size_t generation = 0; generation < generations_.size(); ++generation)
    for (std::size_t i = 0; i < words; ++i)
      generations_[generation][i].store(other.generations_[generation][i],
                                        std::memory_order_relaxed);
}

void RecentKeys::forget_old(Duration now) {
  const std::int64_t period = now / lifetime_;
  if (period <= period_) return;
  const std::lock_guard lock(forgetting_);
  for (auto next = std::max(period_ + 1, period - 1); next <= period; ++next)
    for (auto& word : generations_[next % 2]) word.store(0, std::memory_order_relaxed);
  period_ = std::max(period_.load(), period);
}

void RecentKeys::add(Hash key, Duration now) {
  forget_old(now);
  auto& word = generations_[period_ % 2][word_of(key)];
  if (const auto bits = bits_of(key); (word.load(std::memory_order_relaxed) & bits) != bits)
    word.fetch_or(bits, std::memory_order_relaxed);
}

bool RecentKeys::has(Hash key) const {
  return std::ranges::any_of(generations_, [&, bits = bits_of(key)](const Generation& generation) {
    return (generation[word_of(key)].load(std::memory_order_relaxed) & bits) == bits;
  });
}

}  // namespace squall::blast

// The fuzzers' seeds, and every input that ever found a fault, with no need for clang.
#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/random.h"
#include "fuzz/targets.h"

namespace squall::fuzz {
namespace {

// The bytes cut short, or with a stretch dropped or repeated.
std::string varied(const std::string& bytes, Random& random) {
  const auto at = random.next() % bytes.size();
  if (random.next() % 4 == 0) return bytes.substr(0, at);
  const auto to = at + random.next() % 16;
  return bytes.substr(0, to) + bytes.substr(std::min(at + random.next() % 16, bytes.size()));
}

void replay(const std::string& name, void (*target)(std::string_view)) {
  namespace fs = std::filesystem;
  constexpr std::uint64_t variations = 8;
  int inputs = 0;
  for (const auto* kind : {"seeds", "found"}) {
    const auto folder = fs::path(SQUALL_INPUTS) / kind / name;
    if (!fs::exists(folder)) continue;
    for (const auto& file : fs::directory_iterator(folder)) {
      const auto bytes = read_file(file.path(), limits::mib);
      EXPECT_NO_THROW(target(bytes)) << file;
      for (std::uint64_t seed = 0; seed < variations; ++seed) {
        Random random(mix(seed, bytes));
        EXPECT_NO_THROW(target(varied(bytes, random))) << file << ", varied with seed " << seed;
      }
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 0);
}

TEST(Fuzzed, Http) { replay("http", http); }
TEST(Fuzzed, Sse) { replay("sse", sse); }
TEST(Fuzzed, Frames) { replay("frames", frames); }
TEST(Fuzzed, Resp) { replay("resp", resp); }
TEST(Fuzzed, Amqp) { replay("amqp", amqp); }
TEST(Fuzzed, Postgres) { replay("postgres", postgres); }
TEST(Fuzzed, Kafka) { replay("kafka", kafka); }
TEST(Fuzzed, Sqs) { replay("sqs", sqs); }
TEST(Fuzzed, JsonRpc) { replay("jsonrpc", jsonrpc); }
TEST(Fuzzed, Messages) { replay("messages", messages); }
TEST(Fuzzed, Experiment) { replay("experiment", experiment); }
TEST(Fuzzed, History) { replay("history", history); }
TEST(Fuzzed, Otlp) { replay("otlp", otlp); }
TEST(Fuzzed, Relay) { replay("relay", relay); }

TEST(Splits, LoseNoByteAndExposeAReaderThatDependsOnThem) {
  const std::string bytes = "any bytes at all";
  const auto joined = [](const Pieces& pieces) {
    std::string all;
    for (const auto& piece : pieces) all += view(piece);
    return all;
  };
  EXPECT_EQ(however_split(bytes, joined), bytes);
  EXPECT_THROW(however_split(bytes, [](const Pieces& pieces) { return pieces.front(); }),
               std::logic_error);
}

}  // namespace
}  // namespace squall::fuzz

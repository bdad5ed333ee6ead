#include <boost/json/parse.hpp>

#include "base/random.h"
#include "fuzz/targets.h"

namespace squall::fuzz {

std::string_view part(std::string_view input, std::size_t index) {
  constexpr std::string_view between = "\n====\n";
  for (; index > 0; --index) {
    const auto end = input.find(between);
    input.remove_prefix(end == std::string_view::npos ? input.size() : end + between.size());
  }
  return input.substr(0, input.find(between));
}

std::vector<Pieces> arrivals(std::string_view bytes) {
  // Single bytes are slow, and a short input has the same edges as a long one.
  constexpr std::size_t most_single_bytes = 256;
  Random random(mix(0, bytes));
  std::vector<Pieces> ways{{{bytes.begin(), bytes.end()}}};
  for (const std::size_t longest : {1 + bytes.size() / most_single_bytes * 8, bytes.size()}) {
    auto& pieces = ways.emplace_back();
    for (auto rest = bytes; !rest.empty(); rest.remove_prefix(pieces.back().size())) {
      const auto piece = rest.substr(0, 1 + random.next() % longest);
      pieces.emplace_back(piece.begin(), piece.end());
    }
  }
  return ways;
}

bool is_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 256;
  boost::json::error_code error;
  boost::json::parse(text, error, {}, options);
  return !error;
}

}  // namespace squall::fuzz

#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Each target takes any bytes, and throws where squall breaks a promise about them. libFuzzer and
// the unit tests call the same functions.
namespace squall::fuzz {

void http(std::string_view input);
void sse(std::string_view input);
void frames(std::string_view input);
void resp(std::string_view input);
void amqp(std::string_view input);
void postgres(std::string_view input);
void kafka(std::string_view input);
void sqs(std::string_view input);
void jsonrpc(std::string_view input);
void messages(std::string_view input);
void experiment(std::string_view input);
void history(std::string_view input);
void otlp(std::string_view input);
void relay(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

// An input may have parts, such as a request and its reply, with a line of "====" between them.
// One that is missing is empty.
std::string_view part(std::string_view input, std::size_t index);

// Each is a copy, so that ASan sees a read past its end, or a view that outlives it.
using Pieces = std::vector<std::vector<char>>;
inline std::string_view view(const std::vector<char>& piece) {
  return {piece.data(), piece.size()};
}

// Ways for the bytes to arrive: whole, one at a time, and cut at places that they themselves seed.
std::vector<Pieces> arrivals(std::string_view bytes);

// What `read` makes of the bytes, which must be the same however they arrive.
template <class Read>
auto however_split(std::string_view bytes, Read read) {
  const auto ways = arrivals(bytes);
  auto whole = read(ways.front());
  for (std::size_t way = 1; way < ways.size(); ++way)
    require(read(ways[way]) == whole, "any split of the bytes gives the same messages");
  return whole;
}

bool is_json(std::string_view text);

}  // namespace squall::fuzz

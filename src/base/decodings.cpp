#include "base/decodings.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <iterator>

#include "base/base64.h"
#include "base/text.h"

namespace squall {
namespace {

std::string utf8_of(unsigned unit) {
  std::string bytes;
  utf8::unchecked::append(unit, std::back_inserter(bytes));
  return bytes;
}

// Decodes the escape or plain byte at the start. Returns the result and the input bytes used.
std::pair<std::string, std::size_t> first_unescaped(std::string_view text, char mark) {
  if (text.size() < 2 || text.front() != mark) return {{text.front()}, 1};
  if (mark == '%') {
    if (const auto byte = hex_at(text, 1, 2)) return {{static_cast<char>(*byte)}, 3};
    return {"%", 1};
  }
  if (const auto unit = text[1] == 'u' ? hex_at(text, 2, 4) : std::nullopt)
    return {utf8_of(*unit), 6};
  if (const auto byte = text[1] == 'x' ? hex_at(text, 2, 2) : std::nullopt)
    return {{static_cast<char>(*byte)}, 4};
  const auto control = std::string_view("nrt").find(text[1]);
  return {{control == npos ? text[1] : "\n\r\t"[control]}, 2};
}

Decoding unescaped(const Decoding& escaped, char mark) {
  Decoding plain;
  for (std::size_t at = 0; at < escaped.text.size();) {
    const auto [bytes, size] = first_unescaped(std::string_view(escaped.text).substr(at), mark);
    plain.text += bytes;
    plain.sources.resize(plain.text.size(),
                         {escaped.sources[at].from, escaped.sources[at + size - 1].to});
    at += size;
  }
  return plain;
}

bool in_base64(char c) { return is_alphanumeric(c) || contains("+/-_", {&c, 1}); }

// Each decoded byte maps to its whole base64 run, since neighbouring characters hold some of a
// secret's bits.
void add_base64(const Decoding& encoded, Decoding& decoded) {
  constexpr std::ptrdiff_t shortest_run = 8;
  const auto& text = encoded.text;
  for (auto end = text.begin(); end != text.end();) {
    const auto start = std::find_if(end, text.end(), in_base64);
    end = std::find_if_not(start, text.end(), in_base64);
    if (end - start < shortest_run) continue;
    std::string run(start, end);
    std::ranges::replace(run, '-', '+');
    std::ranges::replace(run, '_', '/');
    for (std::size_t skipped = 0; skipped < 4; ++skipped) {
      const auto filler = 4 - (run.size() - skipped) % 4;
      decoded.text += from_base64(run.substr(skipped).append(filler, 'A'));
    }
    decoded.sources.resize(decoded.text.size(),
                           {encoded.sources.begin()[start - text.begin()].from,
                            encoded.sources.begin()[end - text.begin() - 1].to});
  }
}

}  // namespace

std::vector<Decoding> decodings_of(std::string_view text) {
  std::vector<Decoding> decodings{{std::string(text)}};
  decodings.front().sources.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at)
    decodings.front().sources.push_back({at, at + 1});
  // One kind of escape at a time, since a secret may itself hold a % or a backslash.
  std::size_t next = 0;
  for (int depth = 0; depth < 3; ++depth)
    for (const auto end = decodings.size(); next < end; ++next)
      for (const char mark : {'%', '\\'})
        if (decodings[next].text.find(mark) != npos)
          decodings.push_back(unescaped(decodings[next], mark));
  Decoding decoded;
  for (const auto& decoding : decodings) add_base64(decoding, decoded);
  decodings.front() = std::move(decoded);
  return decodings;
}

}  // namespace squall

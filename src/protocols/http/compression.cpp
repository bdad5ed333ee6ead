#include "protocols/http/compression.h"

#include <brotli/decode.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <memory>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

enum class Step { more, done, failed };

// `step` fills some of the room that it is given, and leaves in `left` how much it did not.
template <class Decode>
std::optional<std::string> collect(Decode step) {
  constexpr std::size_t room = 64 * limits::kib;
  std::string out;
  while (out.size() <= limits::held_reply_bytes) {
    const auto used = out.size();
    out.resize(used + room);
    std::size_t left = room;
    const auto state = step(reinterpret_cast<std::uint8_t*>(out.data() + used), left);
    out.resize(used + room - left);
    if (state == Step::done && out.size() <= limits::held_reply_bytes) return out;
    if (state == Step::failed || left == room) break;
  }
  return std::nullopt;
}

std::optional<std::string> inflated(std::string_view body, int window_bits) {
  constexpr std::string_view magic = "\x1f\x8b";
  z_stream stream{};
  if (inflateInit2(&stream, window_bits) != Z_OK) return std::nullopt;
  stream.next_in = reinterpret_cast<const Bytef*>(body.data());
  stream.avail_in = static_cast<uInt>(body.size());
  auto result = collect([&](std::uint8_t* out, std::size_t& left) {
    stream.next_out = out;
    stream.avail_out = static_cast<uInt>(left);
    int state = inflate(&stream, Z_NO_FLUSH);
    // A gzip body may be several members, one after another.
    while (state == Z_STREAM_END && body.substr(body.size() - stream.avail_in).starts_with(magic))
      if (state = inflateReset(&stream); state == Z_OK) state = inflate(&stream, Z_NO_FLUSH);
    left = stream.avail_out;
    return state == Z_STREAM_END ? Step::done : state == Z_OK ? Step::more : Step::failed;
  });
  inflateEnd(&stream);
  return result;
}

std::optional<std::string> unbrotli(std::string_view body) {
  const std::unique_ptr<BrotliDecoderState, void (*)(BrotliDecoderState*)> decoder(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  const auto* in = reinterpret_cast<const std::uint8_t*>(body.data());
  auto in_left = body.size();
  return collect([&](std::uint8_t* out, std::size_t& left) {
    const auto state =
        BrotliDecoderDecompressStream(decoder.get(), &in_left, &in, &left, &out, nullptr);
    if (state == BROTLI_DECODER_RESULT_SUCCESS) return Step::done;
    return state == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT ? Step::more : Step::failed;
  });
}

std::optional<std::string> unzstd(std::string_view body) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> decoder(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  ZSTD_inBuffer in{body.data(), body.size(), 0};
  return collect([&](std::uint8_t* bytes, std::size_t& left) {
    ZSTD_outBuffer out{bytes, left, 0};
    const auto state = ZSTD_decompressStream(decoder.get(), &out, &in);
    left -= out.pos;
    if (ZSTD_isError(state) != 0) return Step::failed;
    return state == 0 && in.pos == in.size ? Step::done : Step::more;
  });
}

}  // namespace

std::optional<std::string> decompress(std::string_view encoding, std::string_view body) {
  constexpr int gzip_or_zlib = 32 + MAX_WBITS;
  const auto name = lower(trim(encoding));
  if (name.empty() || name == "identity") return std::string(body);
  if (name == "br") return unbrotli(body);
  if (name == "zstd") return unzstd(body);
  if (name != "gzip" && name != "x-gzip" && name != "deflate") return std::nullopt;
  auto result = inflated(body, gzip_or_zlib);
  // Some servers send "deflate" without the zlib wrapper that the name promises.
  return result || name != "deflate" ? result : inflated(body, -MAX_WBITS);
}

}  // namespace squall::protocols

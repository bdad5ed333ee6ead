#include "protocols/kafka/records.h"

#include <lz4frame.h>
#include <snappy.h>

#include <boost/crc.hpp>
#include <memory>

#include "base/limits.h"
#include "protocols/http/compression.h"
#include "protocols/kafka/wire.h"

namespace squall::protocols::kafka {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t batch_head_bytes = 61;
constexpr int compression_bits = 0x07;
constexpr int control_bit = 0x20;

bool append_snappy_block(std::string_view block, std::string& out) {
  std::size_t size = 0;
  const auto used = out.size();
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size) ||
      size > limits::held_reply_bytes - used ||
      !snappy::IsValidCompressedBuffer(block.data(), block.size()))
    return false;
  out.resize(used + size);
  return snappy::RawUncompress(block.data(), block.size(), out.data() + used);
}

// librdkafka writes one block. Java writes a header and then blocks, each after its size.
std::optional<std::string> from_snappy(std::string_view bytes) {
  std::string out;
  if (!bytes.starts_with("\x82SNAPPY"))
    return append_snappy_block(bytes, out) ? std::optional(std::move(out)) : std::nullopt;
  Reader in{bytes};
  for (in.take(16); !in.rest.empty();)
    if (!append_snappy_block(in.bytes(), out)) return std::nullopt;
  return out;
}

std::optional<std::string> from_lz4(std::string_view bytes) {
  LZ4F_dctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) return std::nullopt;
  const std::unique_ptr<LZ4F_dctx, LZ4F_errorCode_t (*)(LZ4F_dctx*)> context(
      made, LZ4F_freeDecompressionContext);
  std::string out;
  while (out.size() < limits::held_reply_bytes) {
    const auto used = out.size();
    auto written = 64 * limits::kib;
    auto taken = bytes.size();
    const void* input = bytes.data();
    out.resize(used + written);
    const auto more =
        LZ4F_decompress(context.get(), out.data() + used, &written, input, &taken, nullptr);
    if (LZ4F_isError(more) != 0 || (more != 0 && written + taken == 0)) break;
    out.resize(used + written);
    bytes.remove_prefix(taken);
    if (more == 0) return out;
  }
  return std::nullopt;
}

std::optional<std::string> uncompressed(std::int64_t method, std::string_view bytes) {
  switch (method) {
    case 0: return std::string(bytes);
    case 1: return decompress("gzip", bytes);
    case 2: return from_snappy(bytes);
    case 3: return from_lz4(bytes);
    case 4: return decompress("zstd", bytes);
    default: return std::nullopt;
  }
}

std::optional<std::string> read_nullable(Reader& in) {
  const auto size = in.varint();
  return size == -1 ? std::nullopt : std::optional(std::string(in.take(size)));
}

void write_nullable(Writer& out, const std::optional<std::string>& bytes) {
  bytes ? out.varint(std::ssize(*bytes)).raw(*bytes) : out.varint(-1);
}

std::string encoded_record(const Record& record) {
  Writer out;
  out.number(0, 1).varint(record.timestamp_delta).varint(record.offset_delta);
  write_nullable(out, record.key);
  write_nullable(out, record.value);
  out.varint(std::ssize(record.headers));
  for (const auto& [name, value] : record.headers) {
    write_nullable(out, name);
    write_nullable(out, value);
  }
  return Writer().varint(std::ssize(out.out)).raw(out.out).out;
}

}  // namespace

std::optional<Batch> Batch::take(std::string_view& bytes) {
  Reader in{bytes};
  const auto whole = in.span([&] {
    in.take(8);
    in.take(in.int32());
  });
  if (!in.ok) return std::nullopt;
  bytes = in.rest;
  return Batch(whole);
}

std::string Batch::of(const std::vector<Record>& records, std::int64_t timestamp_ms) {
  Writer head;
  head.number(0, 8).number(0, 4).number(-1, 4).number(2, 1).number(0, 4).number(0, 2);
  head.number(std::ssize(records) - 1, 4).number(timestamp_ms, 8).number(timestamp_ms, 8);
  head.number(-1, 8).number(-1, 2).number(-1, 4).number(0, 4);
  return Batch(head.out).with(records);
}

std::int64_t Batch::field(int at, int size) const {
  Reader in{bytes_};
  in.take(at);
  return in.number(size);
}

std::optional<std::vector<Record>> Batch::records() const {
  if (bytes_.size() < batch_head_bytes || field(16, 1) != 2) return std::nullopt;
  const auto plain = uncompressed(field(21, 2) & compression_bits, bytes_.substr(batch_head_bytes));
  if (!plain) return std::nullopt;
  std::vector<Record> records;
  std::size_t headers = 0;
  for (Reader all{*plain}; !all.rest.empty();) {
    Reader in{all.take(all.varint())};
    auto& record = records.emplace_back();
    in.take(1);
    record.timestamp_delta = in.varint();
    record.offset_delta = in.varint();
    record.key = read_nullable(in);
    record.value = read_nullable(in);
    for (auto left = in.varint(); left > 0 && in.ok; --left) {
      if (++headers > 16 * limits::log_fetched_records) return std::nullopt;
      auto name = read_nullable(in).value_or("");
      record.headers.emplace_back(std::move(name), read_nullable(in));
    }
    if (!in.ok || !in.rest.empty() || record.offset_delta < 0 ||
        record.offset_delta > field(23, 4) || records.size() > limits::log_fetched_records)
      return std::nullopt;
  }
  // So that no sum of offsets overflows.
  if (base_offset() >> 62 != 0 || std::ssize(records) != field(57, 4)) return std::nullopt;
  return records;
}

std::string Batch::with(const std::vector<Record>& records) const {
  Writer checked;
  checked.number((field(21, 2) & ~compression_bits) | (records.empty() ? control_bit : 0), 2);
  if (records.empty()) {
    // With no producer, it ends no transaction.
    checked.raw(bytes_.substr(23, 20)).number(-1, 8).number(-1, 2).number(-1, 4).number(1, 4);
    checked.raw(encoded_record({.offset_delta = field(23, 4),
                                .key = std::string("\0\0\0\1"sv),
                                .value = std::string(6, '\0')}));
  } else {
    checked.raw(bytes_.substr(23, 34)).number(std::ssize(records), 4);
  }
  for (const auto& record : records) checked.raw(encoded_record(record));
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(checked.out.data(), checked.out.size());
  Writer out;
  out.raw(bytes_.substr(0, 8)).number(9 + std::ssize(checked.out), 4).raw(bytes_.substr(12, 5));
  return out.number(crc32c.checksum(), 4).raw(checked.out).out;
}

}  // namespace squall::protocols::kafka

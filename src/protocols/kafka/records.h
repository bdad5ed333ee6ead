#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Batches of records, in the format that Kafka has had since 0.11.
namespace squall::protocols::kafka {

struct Record {
  std::int64_t offset_delta = 0;
  std::int64_t timestamp_delta = 0;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
};

class Batch {
 public:
  // Takes the next batch off the front. Gives nothing at the end, which may be part of a batch.
  static std::optional<Batch> take(std::string_view& bytes);
  // A new one, from a producer with no id.
  static std::string of(const std::vector<Record>& records, std::int64_t timestamp_ms);

  std::string_view bytes() const { return bytes_; }
  std::int64_t base_offset() const { return field(0, 8); }
  bool is_transactional() const { return (field(21, 2) & 0x10) != 0; }
  bool is_control() const { return (field(21, 2) & 0x20) != 0; }
  std::int64_t producer() const { return field(43, 8); }  // negative unless it is idempotent
  std::int64_t producer_epoch() const { return field(51, 2); }
  std::int64_t base_sequence() const { return field(53, 4); }

  // Nothing for an older format, broken data, or more than the limits allow.
  std::optional<std::vector<Record>> records() const;
  // The same batch with these records, uncompressed. With none, it becomes a transaction's marker,
  // which every client steps over; some would ask for an empty batch again and again.
  std::string with(const std::vector<Record>& records) const;

 private:
  explicit Batch(std::string_view bytes) : bytes_(bytes) {}
  std::int64_t field(int at, int size) const;

  std::string_view bytes_;
};

}  // namespace squall::protocols::kafka

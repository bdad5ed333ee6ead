// A fuzzer that must find this fault, which takes both guidance by comparisons and ASan. If it
// does not, the silence of the others means nothing.
#include <cstdint>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  return input.starts_with("a squall") && data[size] == 0 ? -1 : 0;
}

// Most changes of bytes only break the syntax of JSON. So every other mutation replaces a whole number or literal.
#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  constexpr auto kValues = std::to_array<std::string_view>(
      {"0",    "1",    "2",        "3",          "4",    "8",    "16",    "32",   "-1", "0.5", "1024",
       "1e-9", "1e30", "16777216", "2147483648", "null", "true", "false", "\"\"", "[]", "[0]", "{}"});
  std::string text(data, data + size);
  std::vector<std::size_t> starts;
  for (std::size_t at = 1; at < size; ++at) {
    const bool follows_mark = std::string_view(":,[").find(text[at - 1]) != std::string_view::npos;
    if (follows_mark && std::string_view("-0123456789tfn").find(text[at]) != std::string_view::npos)
      starts.push_back(at);
  }
  std::minstd_rand random(seed);
  if (starts.empty() || random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);

  const std::size_t start = starts[random() % starts.size()];
  text.replace(start, text.find_first_of(",]}", start) - start, kValues[random() % kValues.size()]);
  text.resize(std::min(text.size(), max_size));
  std::ranges::copy(text, data);
  return text.size();
}

#include "quant/grids.hpp"

#include <bit>
#include <numeric>

#include "quant/block.hpp"
#include "quant/grid_tables.hpp"

namespace scoria::blocks {
namespace {

// Each digit of an entry chooses one of `levels`.
template <std::size_t Width, std::size_t Entries, std::size_t Levels>
constexpr GridValues<Entries, Width> expand(const std::array<std::uint16_t, Entries>& digits,
                                            const std::int8_t (&levels)[Levels]) {
  GridValues<Entries, Width> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = levels[field_of(digits[i / Width], i % Width, std::bit_width(Levels - 1))];
  }
  return values;
}

constexpr auto kEveryPair = [] {
  std::array<std::uint16_t, 256> digits{};
  std::iota(digits.begin(), digits.end(), 0);
  return digits;
}();

constexpr std::int8_t kIq2Levels[] = {8, 25, 43};
constexpr std::int8_t kIq4Levels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr std::int8_t kFp4Levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

}  // namespace

constexpr GridValues<2048, 8> kIq1Values = expand<8>(kIq1Digits, {-8, 0, 8});
constexpr GridValues<256, 8> kIq2XxsValues = expand<8>(kIq2XxsDigits, kIq2Levels);
constexpr GridValues<512, 8> kIq2XsValues = expand<8>(kIq2XsDigits, kIq2Levels);
constexpr GridValues<1024, 8> kIq2SValues = expand<8>(kIq2SDigits, kIq2Levels);
constexpr GridValues<256, 4> kIq3XxsValues = expand<4>(kIq3XxsDigits, {4, 12, 20, 28, 36, 44, 52, 62});
constexpr GridValues<512, 4> kIq3SValues = expand<4>(kIq3SDigits, {1, 3, 5, 7, 9, 11, 13, 15});
constexpr GridValues<256, 2> kIq4Values = expand<2>(kEveryPair, kIq4Levels);
constexpr GridValues<256, 2> kFp4Values = expand<2>(kEveryPair, kFp4Levels);

}  // namespace scoria::blocks

// The code books of the types whose values are not evenly spaced.
#pragma once

#include <array>
#include <cstdint>

#include "quant/packing.hpp"

namespace scoria::blocks {

template <std::size_t Entries, std::size_t Width>
using GridValues = std::array<std::int8_t, Entries * Width>;

extern const GridValues<2048, 8> kIq1Values;  // in eighths
extern const GridValues<256, 8> kIq2XxsValues;
extern const GridValues<512, 8> kIq2XsValues;
extern const GridValues<1024, 8> kIq2SValues;
extern const GridValues<256, 4> kIq3XxsValues;
extern const GridValues<512, 4> kIq3SValues;
// These two formats have 16 levels. An entry is a pair of them, which halves the look-ups.
extern const GridValues<256, 2> kIq4Values;
extern const GridValues<256, 2> kFp4Values;  // in halves

inline constexpr Grid kIq1Grid{kIq1Values, 8};
inline constexpr Grid kIq2XxsGrid{kIq2XxsValues, 8};
inline constexpr Grid kIq2XsGrid{kIq2XsValues, 8};
inline constexpr Grid kIq2SGrid{kIq2SValues, 8};
inline constexpr Grid kIq3XxsGrid{kIq3XxsValues, 4};
inline constexpr Grid kIq3SGrid{kIq3SValues, 4};
inline constexpr Grid kIq4Grid{kIq4Values, 2};
inline constexpr Grid kFp4Grid{kFp4Values, 2};

}  // namespace scoria::blocks

#pragma once

#include <cstdint>

namespace scoria {

// Of a key's value, by the numbers that files use.
enum class GgufValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

}  // namespace scoria

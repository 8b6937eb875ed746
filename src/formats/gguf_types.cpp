#include "formats/gguf_types.hpp"

#include <array>
#include <string_view>

namespace scoria {
namespace {

struct UndecodedType {
  std::uint32_t id;
  std::string_view name;
  int block_weights;
  int block_bytes;
};

constexpr auto kUndecodedTypes = std::to_array<UndecodedType>({
    {9, "Q8_1", 32, 36},
    {24, "I8", 1, 1},
    {25, "I16", 1, 2},
    {26, "I32", 1, 4},
    {27, "I64", 1, 8},
    {28, "F64", 1, 8},
    {31, "Q4_0_4_4", 32, 18},
    {32, "Q4_0_4_8", 32, 18},
    {33, "Q4_0_8_8", 32, 18},
    {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},
    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
});

}  // namespace

GgufType gguf_type(std::uint32_t id) {
  for (const WeightType& type : weight_types()) {
    if (type.gguf_id == id) return {std::string(type.name), type.block_weights, type.block_bytes, &type};
  }
  for (const UndecodedType& type : kUndecodedTypes) {
    if (type.id == id) return {std::string(type.name), type.block_weights, type.block_bytes};
  }
  return {"unknown(" + std::to_string(id) + ")"};
}

}  // namespace scoria

#include "backends/vulkan/shader.hpp"

#include <fmt/format.h>

#include <set>
#include <stdexcept>
#include <vector>

namespace scoria::vulkan {
namespace {

// From the SPIR-V specification.
constexpr std::size_t kHeaderWords = 5;
constexpr std::uint32_t kOpName = 5, kOpTypePointer = 32, kOpVariable = 59, kOpDecorate = 71, kOpMemberDecorate = 72;
constexpr std::uint32_t kSpecId = 1, kNonWritable = 24, kBinding = 33;
constexpr std::uint32_t kOpLoopMerge = 246, kUnroll = 1, kDontUnroll = 2;

// All keyed by SPIR-V id.
struct Declarations {
  std::map<std::uint32_t, std::string> names;
  std::map<std::uint32_t, std::uint32_t> spec_ids;
  std::map<std::uint32_t, std::uint32_t> bindings;
  std::map<std::uint32_t, std::uint32_t> pointees;  // of pointer types, and of variables
  std::set<std::uint32_t> read_only_blocks;
};

Declarations read_declarations(std::span<const std::uint32_t> words) {
  Declarations found;
  for (std::size_t at = kHeaderWords; at < words.size(); at += words[at] >> 16) {
    const std::span<const std::uint32_t> operands = words.subspan(at + 1);
    const std::uint32_t opcode = words[at] & 0xFFFF;
    if (opcode == kOpName) found.names[operands[0]] = reinterpret_cast<const char*>(&operands[1]);
    if (opcode == kOpTypePointer) found.pointees[operands[0]] = operands[2];
    if (opcode == kOpVariable) found.pointees[operands[1]] = found.pointees[operands[0]];
    if (opcode == kOpDecorate && operands[1] == kSpecId) found.spec_ids[operands[0]] = operands[2];
    if (opcode == kOpDecorate && operands[1] == kBinding) found.bindings[operands[0]] = operands[2];
    if (opcode == kOpMemberDecorate && operands[2] == kNonWritable) found.read_only_blocks.insert(operands[0]);
  }
  return found;
}

}  // namespace

Shader::Shader(const Spirv& spirv) : spirv_(spirv) {
  Declarations found = read_declarations(spirv.words);
  for (const auto& [id, spec_id] : found.spec_ids) constant_ids_[found.names[id]] = spec_id;
  for (const auto& [id, binding] : found.bindings) {
    const std::uint32_t block = found.pointees[id];
    bindings_[found.names[block]] = binding;
    writes_[binding] |= !found.read_only_blocks.contains(block);
  }
}

const Shader& Shader::named(std::string_view name) {
  static const std::vector<Shader> shaders(embedded_spirv().begin(), embedded_spirv().end());
  for (const Shader& shader : shaders) {
    if (shader.spirv_.name == name) return shader;
  }
  throw std::logic_error(fmt::format("There is no kernel {}.", name));
}

std::vector<std::uint32_t> Shader::words(bool unrolled) const {
  std::vector<std::uint32_t> words(spirv_.words.begin(), spirv_.words.end());
  for (std::size_t at = kHeaderWords; !unrolled && at < words.size(); at += words[at] >> 16) {
    if ((words[at] & 0xFFFF) == kOpLoopMerge && words[at + 3] == kUnroll) words[at + 3] = kDontUnroll;
  }
  return words;
}

std::uint32_t Shader::constant_id(std::string_view name) const {
  return find(constant_ids_, name);
}

std::uint32_t Shader::binding(std::string_view block) const {
  return find(bindings_, block);
}

std::uint32_t Shader::find(const Numbers& numbers, std::string_view name) const {
  const auto entry = numbers.find(name);
  if (entry == numbers.end()) throw std::logic_error(fmt::format("The kernel {} has no {}.", spirv_.name, name));
  return entry->second;
}

}  // namespace scoria::vulkan

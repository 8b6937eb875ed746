#include "formats/gguf_writer.hpp"

#include <ranges>

#include "base/math.hpp"
#include "formats/gguf_value_type.hpp"

namespace scoria {
namespace {

using Type = GgufValueType;

template <typename Number>
  requires std::is_arithmetic_v<Number>
void put(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put(std::string& out, Type type) {
  put(out, static_cast<std::uint32_t>(type));
}

void put(std::string& out, std::string_view text) {
  put<std::uint64_t>(out, text.size());
  out += text;
}

template <typename Value>
std::string scalar(Type type, const Value& value) {
  std::string out;
  put(out, type);
  put(out, value);
  return out;
}

template <typename Values>
std::string list(Type type, const Values& values) {
  std::string out = scalar(Type::array, type);
  put<std::uint64_t>(out, values.size());
  for (const auto& value : values) put(out, value);
  return out;
}

}  // namespace

void GgufWriter::set_bool(std::string_view key, bool value) {
  value_of(key) = scalar(Type::boolean, value);
}

void GgufWriter::set_unsigned(std::string_view key, std::uint32_t value) {
  value_of(key) = scalar(Type::u32, value);
}

void GgufWriter::set_int(std::string_view key, std::int32_t value) {
  value_of(key) = scalar(Type::i32, value);
}

void GgufWriter::set_float(std::string_view key, float value) {
  value_of(key) = scalar(Type::f32, value);
}

void GgufWriter::set_string(std::string_view key, std::string_view value) {
  value_of(key) = scalar(Type::string, value);
}

void GgufWriter::set_bools(std::string_view key, const std::vector<bool>& values) {
  value_of(key) = list(Type::boolean, values);
}

void GgufWriter::set_ints(std::string_view key, std::span<const std::int32_t> values) {
  value_of(key) = list(Type::i32, values);
}

void GgufWriter::set_floats(std::string_view key, std::span<const float> values) {
  value_of(key) = list(Type::f32, values);
}

void GgufWriter::set_strings(std::string_view key, std::span<const std::string> values) {
  value_of(key) = list(Type::string, values);
}

void GgufWriter::copy(const GgufMetadata::Entry& entry) {
  value_of(entry.key).assign(reinterpret_cast<const char*>(entry.stored.data()), entry.stored.size());
}

std::uint64_t GgufWriter::add_tensor(std::string_view name, std::span<const std::int64_t> shape,
                                     const WeightType& type) {
  const std::uint64_t offset = data_bytes_;
  std::int64_t weights = 1;
  put(tensors_, name);
  put(tensors_, static_cast<std::uint32_t>(shape.size()));
  for (const std::int64_t size : shape | std::views::reverse) {
    put(tensors_, size);
    weights *= size;
  }
  put(tensors_, type.gguf_id);
  put(tensors_, offset);
  ++tensor_count_;
  data_bytes_ = round_up<std::uint64_t>(offset + type.bytes(weights), kGgufAlignment);
  return offset;
}

std::string GgufWriter::header() const {
  constexpr std::uint32_t kVersion = 3;
  std::string out = "GGUF";
  put(out, kVersion);
  put(out, tensor_count_);
  put<std::uint64_t>(out, keys_.size());
  for (const std::string& key : keys_) {
    put(out, key);
    out += values_.at(key);
  }
  out += tensors_;
  out.resize(round_up<std::uint64_t>(out.size(), kGgufAlignment));
  return out;
}

std::string& GgufWriter::value_of(std::string_view key) {
  const auto [entry, is_new] = values_.try_emplace(std::string(key));
  if (is_new) keys_.emplace_back(key);
  return entry->second;
}

}  // namespace scoria

// The header of a GGUF file, version 3. The tensors' bytes are for the caller to write.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf_metadata.hpp"
#include "quant/weight_type.hpp"

namespace scoria {

inline constexpr std::uint64_t kGgufAlignment = 32;

// Readers insist on each key's width, so each has a setter. Setting a key again replaces its value.
class GgufWriter {
 public:
  void set_bool(std::string_view key, bool value);
  void set_unsigned(std::string_view key, std::uint32_t value);
  void set_int(std::string_view key, std::int32_t value);
  void set_float(std::string_view key, float value);
  void set_string(std::string_view key, std::string_view value);
  void set_bools(std::string_view key, const std::vector<bool>& values);
  void set_ints(std::string_view key, std::span<const std::int32_t> values);
  void set_floats(std::string_view key, std::span<const float> values);
  void set_strings(std::string_view key, std::span<const std::string> values);
  void copy(const GgufMetadata::Entry& entry);

  // `shape` is outermost first. Returns where the tensor's bytes go, counted from the end of the header.
  std::uint64_t add_tensor(std::string_view name, std::span<const std::int64_t> shape, const WeightType& type);

  // Both this and each tensor are padded to kGgufAlignment.
  std::string header() const;
  std::uint64_t data_bytes() const { return data_bytes_; }

 private:
  std::string& value_of(std::string_view key);

  std::vector<std::string> keys_;                           // in the order of their first setting
  std::map<std::string, std::string, std::less<>> values_;  // each with its type, as the file holds it
  std::string tensors_;
  std::uint64_t tensor_count_ = 0;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace scoria

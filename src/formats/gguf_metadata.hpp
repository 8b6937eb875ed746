// The key-value pairs of a GGUF file. Strings are views of the mapped file: they live as long as it does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

namespace scoria {

class ByteReader;
struct GgufArray;

// Integers of every width are widened. Only a u64 too large for an i64 stays unsigned.
using GgufValue = std::variant<bool, std::int64_t, std::uint64_t, float, double, std::string_view, GgufArray>;

// An array that is still in the file. Its bounds have been checked.
struct GgufArray {
  std::uint32_t element_type = 0;
  std::size_t size = 0;
  std::span<const std::byte> bytes;

  // The first `limit` elements, or all if there are fewer.
  std::vector<GgufValue> elements(std::size_t limit) const;
};

// A value as messages show it: on one line, and short.
std::string describe(const GgufValue& value);

// A getter gives nothing for an absent key, and throws if the key holds another type.
class GgufMetadata {
 public:
  struct Entry {
    std::string_view key;
    GgufValue value;
    std::span<const std::byte> stored;  // its type and value, as the file holds them
  };

  GgufMetadata(ByteReader& reader, std::uint64_t count);

  const std::string& origin() const { return origin_; }        // the file's quoted path
  std::span<const Entry> entries() const { return entries_; }  // in the file's order
  const GgufValue* find(std::string_view key) const;

  std::optional<bool> boolean(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;  // a float or an integer
  std::optional<std::string_view> string(std::string_view key) const;

  std::optional<std::vector<std::int64_t>> integers(std::string_view key) const;
  std::optional<std::vector<float>> floats(std::string_view key) const;
  std::optional<std::vector<std::string_view>> strings(std::string_view key) const;

  // Throws: the key should hold `expected` ("a list of strings"), and is absent or holds something else.
  [[noreturn]] void reject(std::string_view key, std::string_view expected) const;

 private:
  std::string origin_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, std::size_t> index_;
};

}  // namespace scoria

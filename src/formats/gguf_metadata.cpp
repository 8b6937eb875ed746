#include "formats/gguf_metadata.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "formats/byte_reader.hpp"
#include "formats/diagnosis.hpp"
#include "formats/file_limits.hpp"
#include "formats/gguf_value_type.hpp"

namespace scoria {
namespace {

using ValueType = GgufValueType;

// By ValueType. For a string or an array, the size of an empty one.
constexpr std::array<std::size_t, 13> kValueBytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};
constexpr int kMaxArrayDepth = 8;

ValueType read_type(ByteReader& reader) {
  const auto type = reader.read<std::uint32_t>();
  if (type >= kValueBytes.size()) fail_damaged(reader.origin(), fmt::format("it has a value of unknown type {}", type));
  return static_cast<ValueType>(type);
}

GgufValue read_value(ByteReader& reader, ValueType type, int depth = 0);

GgufArray read_array(ByteReader& reader, int depth) {
  check_limit(reader.origin(), depth + 1, kMaxArrayDepth, "or more levels of nested arrays");
  const ValueType type = read_type(reader);
  const auto size = reader.read<std::uint64_t>();
  const std::size_t least_bytes = kValueBytes.at(static_cast<std::size_t>(type));
  check_limit(reader.origin(), size, kMaxArrayEntries, "entries in an array");
  reader.expect(size, least_bytes);
  const auto start = reader.rest();
  if (type == ValueType::string || type == ValueType::array) {
    for (std::uint64_t i = 0; i < size; ++i) read_value(reader, type, depth + 1);
  } else {
    reader.take(size, least_bytes);
  }
  return {static_cast<std::uint32_t>(type), size, start.first(start.size() - reader.rest().size())};
}

GgufValue read_value(ByteReader& reader, ValueType type, int depth) {
  switch (type) {
    case ValueType::u8: return std::int64_t{reader.read<std::uint8_t>()};
    case ValueType::i8: return std::int64_t{reader.read<std::int8_t>()};
    case ValueType::u16: return std::int64_t{reader.read<std::uint16_t>()};
    case ValueType::i16: return std::int64_t{reader.read<std::int16_t>()};
    case ValueType::u32: return std::int64_t{reader.read<std::uint32_t>()};
    case ValueType::i32: return std::int64_t{reader.read<std::int32_t>()};
    case ValueType::i64: return reader.read<std::int64_t>();
    case ValueType::f32: return reader.read<float>();
    case ValueType::f64: return reader.read<double>();
    case ValueType::boolean: return reader.read<std::uint8_t>() != 0;
    case ValueType::string: return reader.read_string();
    case ValueType::array: return read_array(reader, depth);
    case ValueType::u64: break;
  }
  const auto value = reader.read<std::uint64_t>();
  return std::in_range<std::int64_t>(value) ? GgufValue(static_cast<std::int64_t>(value)) : GgufValue(value);
}

// Nothing if the value is of another kind. Any number can be read as a float.
template <typename T>
std::optional<T> convert(const GgufValue& value) {
  return std::visit(
      []<typename Held>(const Held& held) -> std::optional<T> {
        constexpr bool kNumber = std::is_arithmetic_v<Held> && !std::is_same_v<Held, bool>;
        if constexpr (std::is_same_v<T, Held> || (std::is_floating_point_v<T> && kNumber)) return static_cast<T>(held);
        return std::nullopt;
      },
      value);
}

template <typename T>
std::optional<T> get(const GgufMetadata& metadata, std::string_view key, std::string_view expected) {
  const GgufValue* value = metadata.find(key);
  if (value == nullptr) return std::nullopt;
  const auto converted = convert<T>(*value);
  if (!converted) metadata.reject(key, expected);
  return converted;
}

template <typename T>
std::optional<std::vector<T>> get_list(const GgufMetadata& metadata, std::string_view key, std::string_view expected) {
  const auto array = get<GgufArray>(metadata, key, expected);
  if (!array) return std::nullopt;
  ByteReader reader(array->bytes, metadata.origin());
  std::vector<T> list;
  for (std::size_t i = 0; i < array->size; ++i) {
    const auto element = convert<T>(read_value(reader, static_cast<ValueType>(array->element_type)));
    if (!element) metadata.reject(key, expected);
    list.push_back(*element);
  }
  return list;
}

}  // namespace

std::vector<GgufValue> GgufArray::elements(std::size_t limit) const {
  ByteReader reader(bytes, "A GGUF array");
  std::vector<GgufValue> values(std::min(size, limit));
  for (GgufValue& value : values) value = read_value(reader, static_cast<ValueType>(element_type));
  return values;
}

std::string describe(const GgufValue& value) {
  constexpr std::size_t kShownBytes = 60;
  constexpr std::size_t kShownElements = 4;
  const auto list = [&](const GgufArray& array) {
    std::vector<std::string> shown;
    for (const GgufValue& element : array.elements(kShownElements)) shown.push_back(describe(element));
    if (array.size > shown.size()) shown.push_back(fmt::format("... {} in all", array.size));
    return fmt::format("[{}]", fmt::join(shown, ", "));
  };
  return std::visit(Overloaded{list, [](std::string_view text) { return in_quotes(text, kShownBytes); },
                               [](auto number) { return fmt::to_string(number); }},
                    value);
}

GgufMetadata::GgufMetadata(ByteReader& reader, std::uint64_t count) : origin_(reader.origin()) {
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view key = reader.read_name();
    const std::span<const std::byte> start = reader.rest();
    const GgufValue value = read_value(reader, read_type(reader));
    if (!index_.emplace(key, entries_.size()).second) {
      fail_damaged(origin_, fmt::format("it has the key {} twice", in_quotes(key)));
    }
    entries_.push_back({key, value, start.first(start.size() - reader.rest().size())});
  }
}

const GgufValue* GgufMetadata::find(std::string_view key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : &entries_[found->second].value;
}

std::optional<bool> GgufMetadata::boolean(std::string_view key) const {
  return get<bool>(*this, key, "true or false");
}

std::optional<std::int64_t> GgufMetadata::integer(std::string_view key) const {
  return get<std::int64_t>(*this, key, "a whole number");
}

std::optional<double> GgufMetadata::number(std::string_view key) const {
  return get<double>(*this, key, "a number");
}

std::optional<std::string_view> GgufMetadata::string(std::string_view key) const {
  return get<std::string_view>(*this, key, "a string");
}

std::optional<std::vector<std::int64_t>> GgufMetadata::integers(std::string_view key) const {
  return get_list<std::int64_t>(*this, key, "a list of whole numbers");
}

std::optional<std::vector<float>> GgufMetadata::floats(std::string_view key) const {
  return get_list<float>(*this, key, "a list of numbers");
}

std::optional<std::vector<std::string_view>> GgufMetadata::strings(std::string_view key) const {
  return get_list<std::string_view>(*this, key, "a list of strings");
}

void GgufMetadata::reject(std::string_view key, std::string_view expected) const {
  const GgufValue* value = find(key);
  fail(ErrorKind::bad_file, "In {}, {} is {}, but must be {}. Download or convert the model again.", origin_,
       in_quotes(key), value != nullptr ? describe(*value) : "missing", expected);
}

}  // namespace scoria

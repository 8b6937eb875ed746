// A 64-bit length, a JSON object of that length with an entry per tensor, and then the data.
#include "formats/safetensors.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/byte_reader.hpp"
#include "formats/diagnosis.hpp"
#include "formats/file_limits.hpp"
#include "formats/json_fields.hpp"

namespace scoria {
namespace {

constexpr std::size_t kMaxRank = 16;

std::string_view read_header(const MappedFile& file, ByteReader& reader) {
  const std::string_view text = file.text();
  constexpr std::size_t kStart = sizeof(std::uint64_t);
  if (text.empty() || (text.size() > kStart && text[kStart] != '{')) {
    fail_foreign(text, reader.origin(), "a safetensors file");
  }
  const auto size = reader.read<std::uint64_t>();
  check_limit(reader.origin(), size, kMaxSafetensorsHeaderBytes, "bytes of header");
  return reader.take_text(size);
}

const WeightType* find_float_type(std::string_view dtype) {
  for (const WeightType& type : weight_types()) {
    if (!type.quantized() && type.name == dtype) return &type;
  }
  return nullptr;
}

// Type names reach terminals and messages as they are.
bool is_type_name(std::string_view dtype) {
  constexpr std::size_t kLongest = 32;
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !dtype.empty() && dtype.size() <= kLongest && std::ranges::all_of(dtype, plain);
}

void read_entry(const JsonFields& entry, std::uint64_t data_start, StoredTensor& tensor) {
  tensor.type_name = entry.string("dtype").value_or("");
  if (!is_type_name(tensor.type_name)) tensor.fail_damaged("has no valid dtype");
  tensor.type = find_float_type(tensor.type_name);

  tensor.shape = entry.integers("shape");
  if (entry.find("shape") == nullptr) tensor.fail_damaged("has no valid shape");
  check_limit(entry.origin(), tensor.shape.size(), kMaxRank, "dimensions in a tensor");
  const std::int64_t elements = tensor.elements();

  const std::vector<std::int64_t> offsets = entry.integers("data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) tensor.fail_damaged("has no valid offsets");
  const auto size = static_cast<std::uint64_t>(offsets[1] - offsets[0]);
  if (tensor.type != nullptr && size != tensor.type->bytes(elements)) {
    tensor.fail_damaged(fmt::format("has {} bytes for {} {} values", size, elements, tensor.type_name));
  }
  tensor.locate(data_start, static_cast<std::uint64_t>(offsets[0]), size);
}

}  // namespace

std::size_t count_safetensors(const MappedFile& file) {
  constexpr std::string_view kKey = R"("data_offsets")";
  ByteReader reader(file.bytes(), quoted_path(file.path()));
  const std::string_view header = read_header(file, reader);
  std::size_t count = 0;
  for (auto at = header.find(kKey); at != std::string_view::npos; at = header.find(kKey, at + kKey.size())) ++count;
  return count;
}

std::vector<StoredTensor> read_safetensors(const std::shared_ptr<const MappedFile>& file) {
  ByteReader reader(file->bytes(), quoted_path(file->path()));
  Json header = parse_json(read_header(*file, reader), "The header of " + reader.origin());

  std::vector<StoredTensor> tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    tensors.push_back({.name = name, .file = file});
    read_entry(JsonFields(std::move(entry), reader.origin()), reader.position(), tensors.back());
  }
  check_distinct(tensors);
  return tensors;
}

}  // namespace scoria

#include "formats/gguf.hpp"

#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/math.hpp"
#include "formats/byte_reader.hpp"
#include "formats/diagnosis.hpp"
#include "formats/file_limits.hpp"
#include "formats/gguf_types.hpp"

namespace scoria {
namespace {

constexpr std::string_view kMagic = "GGUF";
constexpr std::uint32_t kMaxRank = 4;
constexpr std::size_t kSmallestTensorEntry = 24;  // in bytes

void check_version(const MappedFile& file, ByteReader& reader) {
  if (file.text().empty() || !kMagic.starts_with(file.text().substr(0, kMagic.size()))) {
    fail_foreign(file.text(), reader.origin(), "a GGUF file");
  }
  reader.take(kMagic.size());
  const auto version = reader.read<std::uint32_t>();
  if (version == 2 || version == 3) return;
  if (version == 2U << 24 || version == 3U << 24) {
    fail(ErrorKind::unsupported, "{} is a big-endian GGUF file. Use the usual, little-endian one.", reader.origin());
  }
  fail(ErrorKind::unsupported, "{} is GGUF version {}, and scoria reads versions 2 and 3. Use another conversion.",
       reader.origin(), version);
}

std::uint64_t read_count(ByteReader& reader, std::uint64_t limit, std::string_view what) {
  const auto count = reader.read<std::uint64_t>();
  check_limit(reader.origin(), count, limit, what);
  return count;
}

std::uint64_t read_alignment(const GgufMetadata& metadata) {
  constexpr std::string_view kKey = "general.alignment";
  const std::int64_t alignment = metadata.integer(kKey).value_or(32);
  if (alignment <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(alignment))) {
    metadata.reject(kKey, "a power of two");
  }
  return static_cast<std::uint64_t>(alignment);
}

// Offsets count from the end of the list, so tensors are located only after all have been read.
struct TensorEntry {
  StoredTensor tensor;
  std::uint64_t offset;
  std::uint64_t size;
};

TensorEntry read_tensor_entry(ByteReader& reader, const std::shared_ptr<const MappedFile>& file) {
  StoredTensor tensor{.name = std::string(reader.read_name()), .file = file};
  const auto rank = reader.read<std::uint32_t>();
  check_limit(reader.origin(), rank, kMaxRank, "dimensions in a tensor");
  for (std::uint32_t i = 0; i < rank; ++i) tensor.shape.insert(tensor.shape.begin(), reader.read<std::int64_t>());

  const GgufType type = gguf_type(reader.read<std::uint32_t>());
  tensor.type_name = type.name;
  tensor.type = type.weight_type;
  const std::int64_t blocks = tensor.elements() / type.block_weights;
  const std::int64_t cols = rank == 0 ? 1 : tensor.shape.back();
  if (cols % type.block_weights != 0) {
    tensor.fail_damaged(fmt::format("has rows of {}, but {} has blocks of {}", cols, type.name, type.block_weights));
  }
  return {std::move(tensor), reader.read<std::uint64_t>(), static_cast<std::uint64_t>(blocks * type.block_bytes)};
}

}  // namespace

GgufFile read_gguf(const std::filesystem::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  ByteReader reader(file->bytes(), quoted_path(path));
  check_version(*file, reader);
  const std::uint64_t tensor_count = read_count(reader, kMaxTensors, "tensors");
  const std::uint64_t key_count = read_count(reader, kMaxKeys, "keys");
  GgufFile gguf{file, GgufMetadata(reader, key_count)};

  std::vector<TensorEntry> entries;
  reader.expect(tensor_count, kSmallestTensorEntry);
  entries.reserve(tensor_count);
  for (std::uint64_t i = 0; i < tensor_count; ++i) entries.push_back(read_tensor_entry(reader, file));
  const std::uint64_t alignment = read_alignment(gguf.metadata);
  const auto data_start = round_up<std::uint64_t>(reader.position(), alignment);
  for (auto& [tensor, offset, size] : entries) {
    if (offset % alignment != 0) tensor.fail_damaged(fmt::format("is not aligned to {} bytes", alignment));
    tensor.locate(data_start, offset, size);
    gguf.tensors.push_back(std::move(tensor));
  }
  check_distinct(gguf.tensors);
  return gguf;
}

}  // namespace scoria

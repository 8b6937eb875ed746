#include "quantize/tensor_file.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/math.hpp"
#include "base/thread_pool.hpp"
#include "quant/encoders.hpp"
#include "quant/half.hpp"
#include "trust/encoder.hpp"
#include "trust/hex.hpp"

namespace scoria::quantize {
namespace {

constexpr std::int64_t kPieceWeights = 1 << 21;
constexpr std::int64_t kBatchWeights = 1 << 13;  // in f32 at a time, so that they stay in the core's cache

// Compares bits, which vectorizes, and finds NaN as well.
void check_range(std::span<const float> weights, const OutputTensor& tensor, const std::string& origin) {
  constexpr std::int32_t kMagnitude = 0x7FFF'FFFF;
  std::int32_t largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::bit_cast<std::int32_t>(weight) & kMagnitude);
  if (largest > std::bit_cast<std::int32_t>(std::numeric_limits<float>::max())) {
    fail(ErrorKind::bad_file, "In {}, {} holds an infinity or a NaN. Download or train the model again.", origin,
         tensor.name);
  }
  if (std::bit_cast<float>(largest) > kLargestHalf && (tensor.type->quantized() || tensor.type->name == "F16")) {
    fail(ErrorKind::unsupported,
         "In {}, {} holds a weight of size {}, too large for {}. Give it bf16 in a recipe file.", origin, tensor.name,
         std::bit_cast<float>(largest), tensor.type->name);
  }
}

// Reads rows as f32, and at its end takes the pages that it has read out of the process's memory.
class RowReader {
 public:
  explicit RowReader(const OutputTensor& tensor) : tensor_(tensor), unordered_(tensor.column_order.size()) {}
  ~RowReader() { release_mapped_pages({first_, end_}); }
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;

  void read(std::int64_t index, std::span<float> out) {
    const Weight row = tensor_.row(index);
    row.decode_row(0, unordered_.empty() ? out : std::span(unordered_));
    for (std::size_t i = 0; i < unordered_.size(); ++i) out[i] = unordered_[tensor_.column_order[i]];
    if (row.owner.get() != owner_) {
      release_mapped_pages({first_, end_});
      owner_ = row.owner.get();
      first_ = end_ = row.data;
    }
    first_ = std::min(first_, row.data);
    end_ = std::max(end_, row.data + row.bytes());
  }

 private:
  const OutputTensor& tensor_;
  std::vector<float> unordered_;
  const void* owner_ = nullptr;
  const std::byte* first_ = nullptr;
  const std::byte* end_ = nullptr;
};

void encode_rows(const OutputTensor& tensor, std::int64_t first, std::int64_t count, const std::string& origin,
                 std::byte* out) {
  const std::int64_t cols = tensor.cols();
  const std::int64_t batch_rows = ceil_div(kBatchWeights, cols);
  std::vector<float> buffer(batch_rows * cols);
  RowReader reader(tensor);
  for (std::int64_t done = 0; done < count; done += batch_rows) {
    const std::int64_t rows = std::min(batch_rows, count - done);
    const std::span<float> weights = std::span(buffer).first(rows * cols);
    for (std::int64_t row = 0; row < rows; ++row) reader.read(first + done + row, weights.subspan(row * cols, cols));
    check_range(weights, tensor, origin);
    tensor.type->encode(weights, out + tensor.type->bytes(done * cols));
  }
}

}  // namespace

std::int64_t OutputTensor::rows() const {
  return std::accumulate(shape.begin(), shape.end() - 1, std::int64_t{1}, std::multiplies());
}

TensorFile::TensorFile(GgufWriter keys, const trust::Digest& source_root, const Recipe& recipe,
                       std::vector<OutputTensor> tensors)
    : tensors_(std::move(tensors)) {
  keys.set_string("scoria.source_root", trust::to_hex(source_root));
  keys.set_string("scoria.recipe", recipe.text());
  keys.set_unsigned("scoria.encoders", blocks::kEncodersVersion);
  for (std::size_t index = 0; index < tensors_.size(); ++index) {
    const OutputTensor& tensor = tensors_[index];
    const std::uint64_t start = keys.add_tensor(tensor.name, tensor.shape, *tensor.type);
    const std::size_t row_bytes = tensor.type->bytes(tensor.cols());
    const std::int64_t piece_rows = ceil_div(kPieceWeights, tensor.cols());
    for (std::int64_t first = 0; first < tensor.rows(); first += piece_rows) {
      const std::int64_t rows = std::min(piece_rows, tensor.rows() - first);
      pieces_.push_back({index, first, rows, start + first * row_bytes, rows * row_bytes});
    }
    pieces_.back().bytes = keys.data_bytes() - pieces_.back().position;
  }
  header_ = keys.header();
  for (Piece& piece : pieces_) piece.position += header_.size();
  job_ = trust::Blake3::for_context("scoria 1 quantized file")(header_);
  size_ = header_.size() + keys.data_bytes();
}

trust::Digest TensorFile::checksum(const Piece& piece, std::span<const std::byte> bytes) const {
  trust::Encoder place;
  place.add_number(piece.position);
  return trust::Blake3::keyed(trust::Blake3::keyed(job_)(place.bytes))(bytes);
}

void TensorFile::fill(PartialFile& file, const std::string& origin, const FileWatch& source, int threads,
                      const Progress& progress) const {
  file.resize(checksum_position(pieces_.size()));
  file.write(0, std::array<std::byte, kGgufAlignment>{});  // in case an earlier try got as far as the header

  std::mutex mutex;
  std::uint64_t done = header_.size();
  std::vector<std::uint8_t> is_kept(pieces_.size());
  ThreadPool pool(threads);
  pool.for_each(std::ssize(pieces_), [&](std::size_t index) {
    const Piece& piece = pieces_[index];
    trust::Digest stated{};
    file.read(checksum_position(index), stated);
    if (stated == trust::Digest{}) return;
    std::vector<std::byte> bytes(piece.bytes);
    file.read(piece.position, bytes);
    if (checksum(piece, bytes) != stated) return;
    const std::scoped_lock lock(mutex);
    is_kept[index] = 1;
    done += piece.bytes;
  });
  if (done > header_.size()) log_info("Keeping the {} that an earlier try has made.", human_size(done));
  if (progress) progress(done, size_);

  pool.for_each(std::ssize(pieces_), [&](std::size_t index) {
    if (is_kept[index] != 0) return;
    const Piece& piece = pieces_[index];
    std::vector<std::byte> bytes(piece.bytes);
    encode_rows(tensors_[piece.tensor], piece.first_row, piece.rows, origin, bytes.data());
    source.check();
    file.write(piece.position, bytes);
    file.write(checksum_position(index), checksum(piece, bytes));
    const std::scoped_lock lock(mutex);
    done += piece.bytes;
    if (progress) progress(done, size_);
  });
}

// The long wait comes while the checksums are still there, so that next to no moment is left at which to lose them.
void TensorFile::finish_as_gguf(PartialFile& file) const {
  file.sync();
  file.write(0, std::as_bytes(std::span(header_)));
  file.sync();
  file.resize(size_);
  file.finish();
}

void TensorFile::finish_with_checksums(PartialFile& file) const {
  file.write(0, std::as_bytes(std::span(header_)));
  file.finish();
}

std::optional<TensorFile::Mapped> TensorFile::open(const std::filesystem::path& path) const {
  std::shared_ptr<const MappedFile> file;
  try {
    file = std::make_shared<const MappedFile>(path);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::out_of_memory) throw;  // which is no fault of the file
    return std::nullopt;
  }
  const std::span<const std::byte> all = file->bytes();
  if (all.size() != checksum_position(pieces_.size()) || !file->text().starts_with(header_)) return std::nullopt;

  WeightsByName weights;
  for (const Piece& piece : pieces_) {
    const OutputTensor& tensor = tensors_[piece.tensor];
    if (piece.first_row > 0) continue;
    weights[tensor.name] = {tensor.name, tensor.type, tensor.rows(), tensor.cols(), &all[piece.position], file};
  }
  return Mapped{std::move(weights), all};
}

bool TensorFile::is_whole(const Mapped& file, int threads) const {
  std::atomic<bool> agrees = true;
  ThreadPool(threads).for_each(std::ssize(pieces_), [&](std::size_t index) {
    if (!agrees) return;
    const std::span<const std::byte> bytes = file.bytes.subspan(pieces_[index].position, pieces_[index].bytes);
    const auto stated = load_bytes<trust::Digest>(&file.bytes[checksum_position(index)]);
    if (checksum(pieces_[index], bytes) != stated) agrees = false;
    release_mapped_pages(bytes);
  });
  release_mapped_pages(file.bytes);
  return agrees;
}

}  // namespace scoria::quantize

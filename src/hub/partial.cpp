#include "hub/partial.hpp"

#include <algorithm>

#include "base/cache_path.hpp"
#include "base/json.hpp"
#include "base/replace_file.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

constexpr int kNotesVersion = 1;

// Each piece costs a request, which the hub counts. Many even out connections of different speeds.
constexpr std::uint64_t kSmallestPiece = std::uint64_t{4} << 20U;
constexpr std::uint64_t kLargestPiece = std::uint64_t{256} << 20U;

}  // namespace

// With no notes, the file is filled from its start.
Partial::Partial(const fs::path& blob, std::uint64_t size)
    : blob_(blob),
      notes_(fs::path(blob).concat(".pieces.scoria")),
      file_(fs::path(blob).concat(".scoria")),
      size_(size) {
  clear_way_for(fs::file_type::regular, notes_);
  const bool has_notes = fs::exists(notes_);
  if (file_.size() > size_) file_.clear();
  cut(std::clamp((size + kConnections - 1) / kConnections, kSmallestPiece, kLargestPiece), file_.size());
  if (has_notes && !read_notes()) clear();
}

void Partial::cut(std::uint64_t piece_bytes, std::uint64_t whole_prefix) {
  piece_bytes_ = piece_bytes;
  filled_ = std::vector<std::atomic<std::uint64_t>>((size_ + piece_bytes - 1) / piece_bytes);
  for (std::size_t piece = 0; piece < pieces(); ++piece) {
    filled_[piece] = std::clamp(whole_prefix, start_of(piece), end_of(piece)) - start_of(piece);
  }
}

bool Partial::read_notes() {
  Json notes = read_json_note(notes_);
  if (notes["version"] != kNotesVersion || notes["piece_bytes"] != piece_bytes_) return false;
  const Json& filled = notes["filled"];
  if (!filled.is_array() || filled.size() != pieces()) return false;
  for (std::size_t piece = 0; piece < pieces(); ++piece) {
    // The file's size already bounds each piece.
    if (!filled[piece].is_number_unsigned()) return false;
    filled_[piece] = std::min<std::uint64_t>(filled_[piece], filled[piece]);
  }
  return true;
}

std::uint64_t Partial::start_of(std::size_t piece) const {
  return std::min(size_, piece * piece_bytes_);
}

std::uint64_t Partial::done() const {
  std::uint64_t sum = 0;
  for (const auto& filled : filled_) sum += filled;
  return sum;
}

void Partial::write(std::size_t piece, std::uint64_t position, std::string_view bytes) {
  file_.write(position, bytes);
  filled_[piece] = std::max(filled_to(piece), position + bytes.size()) - start_of(piece);
}

// If that fails, the disk is full, and the next write will say so.
void Partial::save() const {
  if (pieces() < 2) return;
  const std::vector<std::uint64_t> filled(filled_.begin(), filled_.end());
  replace_file(notes_, {json_text({{"version", kNotesVersion}, {"piece_bytes", piece_bytes_}, {"filled", filled}})});
}

void Partial::make_one_piece() {
  clear();
  cut(size_, 0);
}

void Partial::clear() {
  file_.clear();
  fs::remove(notes_);
  cut(piece_bytes_, 0);
}

void Partial::publish() {
  file_.publish_as(blob_);
  fs::remove(notes_);
}

void Partial::remove() const {
  fs::remove(path());
  fs::remove(notes_);
}

}  // namespace scoria::hub

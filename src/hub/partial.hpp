#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "hub/file.hpp"

namespace scoria::hub {

// A blob that is being downloaded, in pieces that each fill from their start. One thread at a time may write a piece.
// What it says that it has is a guess until the hash agrees: after a power cut, its notes may be ahead of the disk.
class Partial {
 public:
  // Takes up what an earlier download has left.
  Partial(const std::filesystem::path& blob, std::uint64_t size);

  const std::filesystem::path& path() const { return file_.path(); }
  std::size_t pieces() const { return filled_.size(); }
  std::uint64_t filled_to(std::size_t piece) const { return start_of(piece) + filled_[piece]; }
  std::uint64_t end_of(std::size_t piece) const { return start_of(piece + 1); }
  std::uint64_t done() const;

  // `position` is at most filled_to(piece).
  void write(std::size_t piece, std::uint64_t position, std::string_view bytes);

  // Notes how far each piece has come. Other threads may be writing.
  void save() const;

  // No other thread may be writing. The first is for a server that cannot send ranges.
  void make_one_piece();
  void clear();
  void publish();
  void remove() const;

 private:
  std::uint64_t start_of(std::size_t piece) const;
  void cut(std::uint64_t piece_bytes, std::uint64_t whole_prefix);
  bool read_notes();

  std::filesystem::path blob_;
  std::filesystem::path notes_;
  WritableFile file_;
  std::uint64_t size_;
  std::uint64_t piece_bytes_ = 0;
  std::vector<std::atomic<std::uint64_t>> filled_;
};

inline constexpr int kConnections = 4;  // for one file

}  // namespace scoria::hub

// Encodes tensors into a GGUF file, on all cores and in little memory.
//
// The work is cut into pieces, each of which has a fixed place in the file and a checksum in a table after its end.
// Checksums are keyed by the header. So pieces can be written in any order, and a later try keeps just those that are
// whole and belong to the same job. The header comes last: until then the file is no GGUF.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file_watch.hpp"
#include "formats/gguf_writer.hpp"
#include "formats/model_files.hpp"
#include "quantize/partial_file.hpp"
#include "quantize/progress.hpp"
#include "quantize/recipe.hpp"
#include "trust/blake3.hpp"

namespace scoria::quantize {

struct OutputTensor {
  std::string name;
  std::vector<std::int64_t> shape;  // outermost first
  const WeightType* type = nullptr;
  std::function<Weight(std::int64_t index)> row;  // in a float type; called from any thread
  std::vector<std::int64_t> column_order;         // for each column, that of `row` which it takes; empty if the same

  std::int64_t cols() const { return shape.back(); }
  std::int64_t rows() const;
};

class TensorFile {
 public:
  // The header gets the source's root and the recipe, besides `keys`: it must say all that decides the bytes.
  TensorFile(GgufWriter keys, const trust::Digest& source_root, const Recipe& recipe,
             std::vector<OutputTensor> tensors);

  std::uint64_t size() const { return size_; }  // without the checksums

  // Makes the pieces that `file` lacks. 0 threads means all. Refuses weights that are not finite, naming `origin`.
  // It keeps no piece that it has made after `source` changed.
  void fill(PartialFile& file, const std::string& origin, const FileWatch& source, int threads,
            const Progress& progress) const;

  // Finishes a filled file as a standard GGUF, which is on the disk before it gets its name.
  void finish_as_gguf(PartialFile& file) const;
  // Finishes it with the checksums left in, and waits for no disk: is_whole() finds what a crash has lost.
  void finish_with_checksums(PartialFile& file) const;

  struct Mapped {
    WeightsByName weights;
    std::span<const std::byte> bytes;  // of the whole file, for as long as any of the weights lives
  };

  // The tensors of such a file, mapped. Nothing if it is unreadable, of another size or of another job.
  std::optional<Mapped> open(const std::filesystem::path& path) const;
  // Whether every piece agrees with its checksum.
  bool is_whole(const Mapped& file, int threads) const;

 private:
  struct Piece {
    std::size_t tensor;
    std::int64_t first_row;
    std::int64_t rows;
    std::uint64_t position;
    std::size_t bytes;  // with the padding, in a tensor's last
  };

  std::uint64_t checksum_position(std::size_t piece) const { return size_ + piece * sizeof(trust::Digest); }
  trust::Digest checksum(const Piece& piece, std::span<const std::byte> bytes) const;

  std::vector<OutputTensor> tensors_;
  std::vector<Piece> pieces_;
  std::string header_;
  trust::Digest job_;
  std::uint64_t size_;
};

}  // namespace scoria::quantize

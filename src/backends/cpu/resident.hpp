// The weights of products, in the form in which the kernels read them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "backends/cpu/kernels/repack.hpp"
#include "backends/cpu/team.hpp"
#include "graph/backend.hpp"

namespace scoria::cpu {

struct ResidentMatrix {
  const Weight* weight;
  std::optional<PanelLayout> layout;  // if it multiplies in int8
  const std::byte* panels = nullptr;  // null if it stays in the file's mapping

  // What repacking makes of it, if it is repacked; else 0.
  std::size_t repacked_bytes() const {
    return layout && layout->format() != kWideFormat ? layout->panels() * layout->panel_bytes() : 0;
  }
};

// An op's matrices, not yet placed: each projection's weight and then its `up`, or each expert's gate, up and down.
std::vector<ResidentMatrix> matrices_of(const Op& op, Precision precision, const Kernels& kernels);

// Adds up the memory of weights, each once. A repacked one takes the place of its pages in the file's mapping.
class WeightTally {
 public:
  void add(const Weight& weight);
  void add(const ResidentMatrix& matrix);
  std::uint64_t bytes() const;

 private:
  std::map<const std::byte*, std::size_t> bytes_;
};

// Holds what has been repacked.
class Resident {
 public:
  explicit Resident(std::uint64_t most_bytes) : room_(most_bytes) {}

  // Brings those of `matrices` that are new into memory while there is room, by repacking them or by reading their
  // pages. Then it points all to their panels.
  void place(Team& team, std::span<ResidentMatrix* const> matrices);

  // Points a small weight to a copy. Between repacked matrices, a norm of 4 KB could keep 2 MB of its file in memory.
  void move_if_small(Weight& weight);

  // From its panels if it has any: a table that is also the head must not bring its file's pages back.
  void decode_row(const Kernels& kernels, const Weight& table, std::int64_t row, std::span<float> out) const;

 private:
  using Key = std::tuple<const std::byte*, const WeightType*, std::int64_t, std::int64_t>;

  struct Entry {
    std::shared_ptr<const void> owner;  // so that no other weight gets its address
    const std::byte* panels = nullptr;
    std::vector<std::byte> copy;
  };

  static Key key_of(const Weight& weight) { return {weight.data, weight.type, weight.rows, weight.cols}; }

  std::uint64_t room_;  // in bytes of the files
  std::map<Key, Entry> entries_;
  std::vector<Buffer> buffers_;
};

}  // namespace scoria::cpu

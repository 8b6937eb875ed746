#pragma once

#include <vector>

#include "backends/cpu/operand.hpp"

namespace scoria::cpu {

// x . weight', and x . up' if there is one.
struct Multiplication {
  Operand x;
  const ResidentMatrix* weight;
  const ResidentMatrix* up = nullptr;  // with as many rows
  std::int64_t row_unit = 1;           // a piece has a multiple of this many rows
};

// One task's part of a multiplication.
struct Piece {
  int index;  // of the multiplication
  std::int64_t first_token;
  std::int64_t tokens;
  std::int64_t first_row;  // of the weight, so the first column of the result
  std::int64_t rows;
};

// A piece's results, which stay in its thread's cache until its epilogue has run.
struct Sums {
  Matrix weight;  // may be wider than the piece
  Matrix up;
  std::size_t cols;

  std::span<float> row(std::int64_t token) const { return weight.row(token).first(cols); }
  std::span<float> up_row(std::int64_t token) const { return up.row(token).first(cols); }
};

// Shares the work of several multiplications among a team, as one stage.
class Multiplier {
 public:
  void clear() { batch_.clear(); }
  void add(const Multiplication& multiplication) { batch_.push_back(multiplication); }

  // Makes room for a batch of this size.
  void reserve(std::size_t multiplications);

  // Calls epilogue(piece, sums) for pieces that cover the batch.
  template <typename Epilogue>
  void run(Team& team, const Epilogue& epilogue) {
    cut(team);
    team.run(std::ssize(pieces_), [&](std::int64_t index, Scratch scratch) {
      epilogue(pieces_[index], multiply(team.kernels(), pieces_[index], scratch));
    });
  }

 private:
  void cut(const Team& team);
  Sums multiply(const Kernels& kernels, const Piece& piece, Scratch scratch) const;

  std::vector<Multiplication> batch_;
  std::vector<Piece> pieces_;
};

}  // namespace scoria::cpu

#pragma once

#include <span>

#include "backends/cpu/resident.hpp"

namespace scoria::cpu {

// The activations of a product, in the forms that its matrices need.
struct Operand {
  struct Forms {
    bool floats = false;
    // How many rows of int8 groups a token has. With 2, the second holds what the first has lost, and the two together
    // have about 15 bits.
    int terms = 0;

    void include(const ResidentMatrix& matrix, int wanted_terms = 1) {
      if (matrix.layout) {
        terms = wanted_terms;
      } else {
        floats = true;
      }
    }
  };

  static const Forms kGroupsAlone;

  static std::size_t bytes_for(Forms forms, std::int64_t tokens, std::int64_t cols);
  static Operand make(Forms forms, std::int64_t tokens, std::int64_t cols, Scratch& memory);

  // Sets a token's numbers from `first_col` on. With groups, they are whole groups.
  void store(const Kernels& kernels, std::int64_t token, std::int64_t first_col, std::span<const float> x) const;
  void copy(std::int64_t from_token, std::int64_t to_token) const;
  Operand slice(std::int64_t first_token, std::int64_t count) const;

  Matrix floats;  // has the size of the operand, but its data only with Forms::floats
  GroupRows groups;
  int terms = 0;
};

inline constexpr Operand::Forms Operand::kGroupsAlone{.terms = 1};

}  // namespace scoria::cpu

// `auto`: gives each matrix a type within a budget, spending bytes where they remove the most error.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "quantize/cost.hpp"
#include "quantize/recipe.hpp"
#include "quantize/source.hpp"

namespace scoria::quantize {

// With the tensors that take no type.
std::uint64_t total_cost(const Source& source, const Recipe& recipe, const Cost& cost);

class Allocator {
 public:
  // 0 threads means all.
  Allocator(const Source& source, int threads);

  // The two ends of what within() chooses from. They read no weight.
  Recipe smallest(const Cost& cost) const;
  Recipe largest(const Cost& cost) const;

  // `budget` must hold the smallest. The first call that has a choice to make reads a sample of each matrix.
  Recipe within(std::uint64_t budget, const Cost& cost);

 private:
  // Matrices that kernels take together, and that keep one type.
  struct Group {
    std::vector<std::size_t> matrices;
    std::vector<const WeightType*> types;  // from the smallest up
    std::vector<double> harm;              // that each is expected to do; empty until measured
  };

  std::uint64_t cost_of(const Group& group, std::size_t choice, const Cost& cost) const;
  std::vector<std::size_t> cheapest_choices(const Cost& cost) const;
  Recipe recipe_of(const std::vector<std::size_t>& choices) const;
  void measure_harm();

  const Source& source_;
  int threads_;
  std::vector<Group> groups_;
};

}  // namespace scoria::quantize

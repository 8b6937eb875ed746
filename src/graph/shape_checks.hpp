// What the ops of graph.hpp demand of their operands. `op` names the caller in the error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

namespace scoria::shapes {

std::string describe(Tensor x);
std::string describe(const Weight& weight);

void check_width(std::string_view op, std::int64_t cols);
void check_range(std::string_view op, std::string_view what, std::int64_t value, int most);  // from 1
void check_rows(std::string_view op, const Weight& weight);
void check_matrix(std::string_view op, const Weight& weight, std::int64_t rows, std::int64_t cols);
void check_vector(std::string_view op, const std::optional<Weight>& vector, std::int64_t size);

void check_per_token(std::string_view op, Tensor x);
void check_same_graph(std::string_view op, Tensor left, Tensor right);
void check_same_shape(std::string_view op, Tensor left, Tensor right);
// That `operand` has a row of `cols` numbers for each token of `x`.
void check_beside(std::string_view op, Tensor x, Tensor operand, std::int64_t cols);

// A new value with the shape of `x`, whose width must be a multiple of kWidthMultiple.
Tensor shaped_like(std::string_view op, Tensor x);

}  // namespace scoria::shapes

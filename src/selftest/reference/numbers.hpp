// The f64 arithmetic that the reference's ops share, and the rounding that a back end is allowed.
#pragma once

#include <span>
#include <vector>

#include "graph/plan.hpp"
#include "selftest/selftest.hpp"

namespace scoria::selftest {

using Row = std::vector<double>;
using Table = std::vector<Row>;

Row row_of(const Weight& weight, std::int64_t index);

// The `index`th run of `size` numbers: a head, say.
template <typename Numbers>
auto part_of(Numbers& numbers, std::size_t index, std::size_t size) {
  return std::span(numbers).subspan(index * size, size);
}

double dot(std::span<const double> left, std::span<const double> right);
double sigmoid(double x);
double softplus(double x);
double capped(double x, double cap);
double activated(double x, Activation activation);  // any but clamped_silu, which takes two numbers
void softmax(Row& scores);
void add_bias(Table& table, const Weight& bias);

// These round in place, if `arithmetic` lets a back end do so.
void round_value(Row& row, Arithmetic arithmetic);
void round_cached(Row& row, Arithmetic arithmetic, bool int8);

// in . weight', with the operands rounded as `arithmetic` allows.
Table product(Table in, const Weight& weight, Arithmetic arithmetic);

}  // namespace scoria::selftest

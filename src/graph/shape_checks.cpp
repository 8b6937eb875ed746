#include "graph/shape_checks.hpp"

#include <limits>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::shapes {

std::string describe(Tensor x) {
  return fmt::format("[{}, {}]", x.rows() == Rows::outputs ? "outputs" : "tokens", x.cols());
}

std::string describe(const Weight& weight) {
  return fmt::format("{} [{}, {}]", in_quotes(weight.name), weight.rows, weight.cols);
}

void check_width(std::string_view op, std::int64_t cols) {
  if (cols > 0 && cols % kWidthMultiple == 0 && cols <= std::numeric_limits<int>::max()) return;
  fail(ErrorKind::unsupported, "{}: a width of {} is not supported. Use a model whose widths are multiples of {}.", op,
       cols, kWidthMultiple);
}

void check_range(std::string_view op, std::string_view what, std::int64_t value, int most) {
  if (value >= 1 && value <= most) return;
  fail(ErrorKind::unsupported, "{}: {} {} are not supported. Use a model with 1 to {}.", op, value, what, most);
}

void check_rows(std::string_view op, const Weight& weight) {
  if (weight.rows > 0 && weight.rows <= std::numeric_limits<int>::max()) return;
  fail(ErrorKind::invalid_argument, "{}: {} must have between 1 and 2^31 - 1 rows.", op, describe(weight));
}

void check_matrix(std::string_view op, const Weight& weight, std::int64_t rows, std::int64_t cols) {
  if (weight.rows == rows && weight.cols == cols) return;
  fail(ErrorKind::invalid_argument, "{}: {} does not fit. It must be [{}, {}].", op, describe(weight), rows, cols);
}

void check_vector(std::string_view op, const std::optional<Weight>& vector, std::int64_t size) {
  if (vector) check_matrix(op, *vector, 1, size);
}

void check_per_token(std::string_view op, Tensor x) {
  if (x.rows() == Rows::tokens) return;
  fail(ErrorKind::invalid_argument, "{}: {} must have a row per token. Call it before select_outputs.", op,
       describe(x));
}

void check_same_graph(std::string_view op, Tensor left, Tensor right) {
  if (left.graph != right.graph) fail(ErrorKind::invalid_argument, "{}: the tensors must belong to one graph.", op);
}

void check_same_shape(std::string_view op, Tensor left, Tensor right) {
  if (left.rows() == right.rows() && left.cols() == right.cols()) return;
  fail(ErrorKind::invalid_argument, "{}: {} and {} must have the same shape.", op, describe(left), describe(right));
}

void check_beside(std::string_view op, Tensor x, Tensor operand, std::int64_t cols) {
  check_same_graph(op, x, operand);
  check_per_token(op, x);
  check_per_token(op, operand);
  if (operand.cols() == cols) return;
  fail(ErrorKind::invalid_argument, "{}: {} must have {} columns.", op, describe(operand), cols);
}

Tensor shaped_like(std::string_view op, Tensor x) {
  check_width(op, x.cols());
  return x.graph->add_value({.rows = x.rows(), .cols = x.cols()});
}

}  // namespace scoria::shapes

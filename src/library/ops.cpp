#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <scoria/ops.hpp>
#include <utility>

#include "base/error.hpp"
#include "library/tensor_state.hpp"

namespace scoria::v1 {
namespace {

using detail::TensorState;
using eager::Function;

constexpr auto state_of = detail::TensorAccess::state_of;
constexpr auto tensor_of = detail::TensorAccess::tensor_of;

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) fail(ErrorKind::invalid_argument, format, std::forward<Args>(args)...);
}

void check_same_context(std::string_view op, const Tensor& a, const Tensor& b) {
  require(state_of(a).context == state_of(b).context,
          "{}: {} and {} are of different contexts. Read one, and make it again in the other's.", op, a.shape(),
          b.shape());
}

std::size_t axis_of(std::string_view op, const Tensor& x, int axis) {
  const auto rank = static_cast<int>(x.shape().size());
  require(axis >= -rank && axis < rank, "{}: {} has no axis {}.", op, x.shape(), axis);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

// The shape to which both can be repeated, if there is one.
std::optional<Shape> broadcast(std::span<const std::int64_t> a, std::span<const std::int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape both(a.begin(), a.end());
  for (auto size = both.end() - std::ssize(b); const std::int64_t other : b) {
    if (*size != other && *size != 1 && other != 1) return std::nullopt;
    *size = std::max(*size, other);
    ++size;
  }
  return both;
}

Tensor combine(std::string_view op, Function function, const Tensor& a, const Tensor& b) {
  check_same_context(op, a, b);
  const std::optional<Shape> shape = broadcast(a.shape(), b.shape());
  require(shape.has_value(), "{}: {} and {} do not match. From the end, their sizes must be equal or 1.", op, a.shape(),
          b.shape());
  return tensor_of(state_of(a).computed(op, {.function = function, .b = state_of(b).operand()}, *shape));
}

Tensor activated(const Tensor& x, Activation activation) {
  return tensor_of(state_of(x).computed("activation", {.activation = activation}, x.shape()));
}

Tensor by_rows(const Tensor& x, const eager::Op& op) {
  return tensor_of(state_of(x).dense().computed("rows", op, x.shape()));
}

void check_norm(std::string_view op, const Tensor& x, const Tensor& weights, float eps) {
  check_same_context(op, x, weights);
  require(weights.shape() == Shape{x.shape().back()}, "{}: {} takes weights of [{}], not {}.", op, x.shape(),
          x.shape().back(), weights.shape());
  require(eps >= 0 && std::isfinite(eps), "{}: eps must be 0 or more, not {}.", op, eps);
}

Tensor beside(const Tensor& x, const Shape& shape, std::vector<float> values) {
  return detail::TensorAccess::context_of(state_of(x).context).tensor(shape, std::move(values));
}

// Along an axis of size 2.
Tensor swapped(const Tensor& x, std::size_t axis) {
  TensorState view = state_of(x);
  view.offset += view.strides[axis];
  view.strides[axis] = -view.strides[axis];
  return tensor_of(std::move(view));
}

// [tokens, heads, dim] as [kv_heads, heads / kv_heads, tokens, dim].
Tensor by_head(const Tensor& x, std::int64_t kv_heads) {
  TensorState view = state_of(x);
  const std::int64_t group = view.shape[1] / kv_heads;
  view.shape = {kv_heads, group, view.shape[0], view.shape[2]};
  view.strides = {group * view.strides[1], view.strides[1], view.strides[0], view.strides[2]};
  return tensor_of(std::move(view));
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  require(detail::count_elements("reshape", shape) == detail::count_elements("reshape", x.shape()),
          "reshape: {} and {} differ in their numbers of elements.", x.shape(), shape);
  const TensorState dense = state_of(x).dense();
  TensorState view = detail::dense_tensor(dense.context, dense.memory, shape);
  view.offset = dense.offset;
  return tensor_of(std::move(view));
}

Tensor transpose(const Tensor& x, int axis, int other_axis) {
  const std::size_t first = axis_of("transpose", x, axis);
  const std::size_t second = axis_of("transpose", x, other_axis);
  TensorState view = state_of(x);
  std::swap(view.shape[first], view.shape[second]);
  std::swap(view.strides[first], view.strides[second]);
  return tensor_of(std::move(view));
}

Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  const std::size_t cut = axis_of("slice", x, axis);
  require(0 <= begin && begin < end && end <= x.shape()[cut], "slice: {} to {} is no part of axis {} of {}.", begin,
          end, axis, x.shape());
  TensorState view = state_of(x);
  view.offset += begin * view.strides[cut];
  view.shape[cut] = end - begin;
  return tensor_of(std::move(view));
}

Tensor operator+(const Tensor& a, const Tensor& b) {
  return combine("add", Function::add, a, b);
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  return combine("subtract", Function::subtract, a, b);
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  return combine("multiply", Function::multiply, a, b);
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  return combine("divide", Function::divide, a, b);
}

Tensor operator*(const Tensor& x, float factor) {
  return x * beside(x, {1}, {factor});
}

Tensor sigmoid(const Tensor& x) {
  return activated(x, Activation::sigmoid);
}

Tensor silu(const Tensor& x) {
  return activated(x, Activation::silu);
}

Tensor gelu(const Tensor& x) {
  return activated(x, Activation::gelu);
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  check_same_context("matmul", a, b);
  const std::span left(a.shape());
  const std::span right(b.shape());
  const bool fits = left.size() >= 2 && right.size() >= 2 && left.back() == right[right.size() - 2];
  std::optional<Shape> shape =
      fits ? broadcast(left.first(left.size() - 2), right.first(right.size() - 2)) : std::nullopt;
  require(shape.has_value(),
          "matmul: {} and {} do not match. They must be [..., m, k] and [..., k, n], with leading sizes equal or 1.",
          a.shape(), b.shape());
  shape->insert(shape->end(), {left[left.size() - 2], right.back()});
  const eager::Op op{
      .function = Function::product, .b = state_of(transpose(b)).dense(2).operand(), .depth = left.back()};
  return tensor_of(state_of(a).dense(2).computed("matmul", op, *shape));
}

Tensor softmax(const Tensor& x) {
  return by_rows(x, {.function = Function::softmax, .number = 1});
}

Tensor rms_norm(const Tensor& x, const Tensor& scale, float eps) {
  check_norm("rms_norm", x, scale, eps);
  return by_rows(x, {.function = Function::rms_norm, .number = eps}) * scale;
}

Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, float eps) {
  check_norm("layer_norm", x, scale, eps);
  check_norm("layer_norm", x, shift, eps);
  return by_rows(x, {.function = Function::layer_norm, .number = eps}) * scale + shift;
}

// (a, b) becomes (a, b) cos + (b, a) (-sin, sin). The angles come from the host: Vulkan promises only 11 bits of a
// sine.
Tensor rope(const Tensor& x, const RopeOptions& options) {
  require(x.shape().size() == 3 && x.shape()[2] % 2 == 0, "rope: {} is not [tokens, heads, an even head_dim].",
          x.shape());
  require(options.first_position >= 0 && options.base > 0 && std::isfinite(options.base),
          "rope: the first position must be 0 or more and the base above 0, not {} and {}.", options.first_position,
          options.base);
  const std::int64_t tokens = x.shape()[0];
  const std::int64_t pairs = x.shape()[2] / 2;
  std::vector<float> cosines(static_cast<std::size_t>(tokens * 2 * pairs));
  std::vector<float> sines(cosines.size());
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const double rate = std::pow(options.base, -static_cast<double>(pair) / static_cast<double>(pairs));
    for (std::int64_t token = 0; token < tokens; ++token) {
      const double angle = (static_cast<double>(options.first_position) + static_cast<double>(token)) * rate;
      const std::int64_t first = token * 2 * pairs + (options.adjacent_pairs ? 2 * pair : pair);
      const std::int64_t second = first + (options.adjacent_pairs ? 1 : pairs);
      cosines[first] = cosines[second] = static_cast<float>(std::cos(angle));
      sines[second] = static_cast<float>(std::sin(angle));
      sines[first] = -sines[second];
    }
  }
  const auto in_pairs = [&](std::int64_t heads) {
    return options.adjacent_pairs ? Shape{tokens, heads, pairs, 2} : Shape{tokens, heads, 2, pairs};
  };
  const Tensor paired = reshape(x, in_pairs(x.shape()[1]));
  return reshape(paired * beside(x, in_pairs(1), std::move(cosines)) +
                     swapped(paired, options.adjacent_pairs ? 3 : 2) * beside(x, in_pairs(1), std::move(sines)),
                 x.shape());
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options) {
  check_same_context("attention", queries, keys);
  check_same_context("attention", queries, values);
  const Shape& q = queries.shape();
  const Shape& k = keys.shape();
  const Shape& v = values.shape();
  require(q.size() == 3 && k.size() == 3 && v.size() == 3 && q[2] == k[2] && q[1] % k[1] == 0 && k[0] == v[0] &&
              k[1] == v[1],
          "attention: {}, {} and {} are not [tokens, heads, head_dim], [positions, kv_heads, head_dim] and [positions, "
          "kv_heads, value_dim], with heads a multiple of kv_heads.",
          q, k, v);
  require(!options.causal || q[0] <= k[0], "attention: causal queries {} cannot outnumber the keys {}.", q, k);
  detail::count_elements("attention", {q[1], q[0], k[0]});

  const Tensor weights = by_rows(matmul(by_head(queries, k[1]), transpose(by_head(keys, k[1]))),
                                 {.function = Function::softmax,
                                  .number = options.scale.value_or(1 / std::sqrt(static_cast<float>(q[2]))),
                                  .causal = options.causal});
  return transpose(reshape(matmul(weights, by_head(values, k[1])), {q[1], q[0], v[2]}), 0, 1);
}

}  // namespace scoria::v1

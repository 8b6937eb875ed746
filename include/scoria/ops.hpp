// Each op checks its shapes, queues its work and returns without waiting. A negative axis counts from the end.
#pragma once

#include <cstdint>
#include <optional>
#include <scoria/export.hpp>
#include <scoria/tensor.hpp>
#include <scoria/v1.hpp>

namespace scoria::v1 {

// Views share their tensor's memory. Only reshape() may have to copy, after one of the other two.
SCORIA_API Tensor reshape(const Tensor& x, const Shape& shape);
SCORIA_API Tensor transpose(const Tensor& x, int axis = -2, int other_axis = -1);
SCORIA_API Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end);

// Element by element. Shapes are aligned at their ends, and a size of 1, or a missing one, is repeated.
SCORIA_API Tensor operator+(const Tensor& a, const Tensor& b);
SCORIA_API Tensor operator-(const Tensor& a, const Tensor& b);
SCORIA_API Tensor operator*(const Tensor& a, const Tensor& b);
SCORIA_API Tensor operator/(const Tensor& a, const Tensor& b);
SCORIA_API Tensor operator*(const Tensor& x, float factor);
SCORIA_API Tensor sigmoid(const Tensor& x);
SCORIA_API Tensor silu(const Tensor& x);
SCORIA_API Tensor gelu(const Tensor& x);  // the tanh form

// [..., m, k] by [..., k, n] gives [..., m, n]. Leading axes are repeated as above.
SCORIA_API Tensor matmul(const Tensor& a, const Tensor& b);

// Along the last axis, whose size `scale` and `shift` have.
SCORIA_API Tensor softmax(const Tensor& x);
SCORIA_API Tensor rms_norm(const Tensor& x, const Tensor& scale, float eps);
SCORIA_API Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& shift, float eps);

struct RopeOptions {
  std::int64_t first_position = 0;
  double base = 10000;
  bool adjacent_pairs = false;  // turns 2i with 2i + 1, and not i with i + head_dim / 2
};

// x is [tokens, heads, head_dim].
SCORIA_API Tensor rope(const Tensor& x, const RopeOptions& options = {});

struct AttentionOptions {
  bool causal = true;          // the queries are the last of the positions, and see none after their own
  std::optional<float> scale;  // of the scores; by default 1 / sqrt(head_dim)
};

// Queries [tokens, heads, head_dim], keys [positions, kv_heads, head_dim] and values [positions, kv_heads, value_dim]
// give [tokens, heads, value_dim]. Each run of heads / kv_heads queries shares a head of the others.
SCORIA_API Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                            const AttentionOptions& options = {});

}  // namespace scoria::v1

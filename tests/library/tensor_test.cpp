// The ops against f64 arithmetic, on the CPU and on the first Vulkan device.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <mutex>
#include <numbers>
#include <random>
#include <scoria/ops.hpp>

#include "backends/vulkan/eager_device.hpp"
#include "base/operating_system.hpp"
#include "engine/devices.hpp"
#include "library/tensor_state.hpp"
#include "support/fails_with.hpp"

namespace scoria::v1 {
namespace {

using test::fails_with;
using Index = std::array<std::int64_t, 4>;

constexpr double kUlp = std::numeric_limits<float>::epsilon();

// A tensor, and its numbers on the host.
struct Sample {
  Tensor tensor;
  std::vector<float> values;

  // Sizes of 1 are repeated.
  template <typename... Indices>
  double operator()(Indices... indices) const {
    std::int64_t at = 0;
    auto size = tensor.shape().begin();
    for (const std::int64_t index : {std::int64_t{indices}...}) at = at * *size + index % *size, ++size;
    return values.at(static_cast<std::size_t>(at));
  }
};

// The error may be `ulps` of the expected value, or of 1 if that is smaller.
void expect_near(const Tensor& tensor, const Shape& shape, double ulps, const std::function<double(Index)>& expected) {
  ASSERT_EQ(tensor.shape(), shape);
  const std::vector<float> values = tensor.read();
  ASSERT_EQ(std::ssize(values), detail::count_elements("test", shape));
  for (std::int64_t element = 0; element < std::ssize(values); ++element) {
    Index index{};
    std::int64_t rest = element;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) index.at(axis) = rest % shape[axis];
    const double want = expected(index);
    ASSERT_NEAR(values[element], want, ulps * kUlp * std::max(1.0, std::abs(want))) << "element " << element;
  }
}

double sum_over(std::int64_t count, const std::function<double(std::int64_t)>& term) {
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

enum class Where { cpu, vulkan, small_validated_vulkan };

class Tensors : public testing::TestWithParam<Where> {
 protected:
  void SetUp() override {
    using Kind = EngineOptions::Backend;
    if (GetParam() != Where::cpu && find_gpus().devices.empty()) GTEST_SKIP() << find_gpus().problem;
    if (GetParam() == Where::small_validated_vulkan) {
      open_validated({.max_workgroups = 50, .separate_memory = true});
    } else {
      context_.emplace(ContextOptions{.backend = GetParam() == Where::cpu ? Kind::cpu : Kind::vulkan});
    }
  }

  void TearDown() override {
    context_.reset();
    for (const std::string& message : messages_) ADD_FAILURE() << message;
  }

  void open_validated([[maybe_unused]] const vulkan::DeviceFaults& faults) {
#ifdef SCORIA_VULKAN
    auto state = std::make_shared<detail::ContextState>();
    const auto note = [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      messages_.push_back(message);
    };
    state->device = kIsWindows ? vulkan::make_eager_device({.faults = faults})  // the cross build has no such layer
                               : vulkan::make_eager_device({.faults = faults, .on_validation_message = note});
    context_ = detail::TensorAccess::context_of(state);
#endif
  }

  Sample random(const Shape& shape, float low = -1, float high = 1) {
    std::vector<float> values(static_cast<std::size_t>(detail::count_elements("test", shape)));
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random_);
    return {context_->tensor(shape, values), values};
  }

  std::mutex mutex_;
  std::vector<std::string> messages_;
  std::optional<Context> context_;
  std::mt19937 random_{1};
};

TEST_P(Tensors, ViewsRearrangeWithoutTakingMemory) {
  const Sample x = random({3, 5, 70});
  x.tensor.read();
  const std::uint64_t before = context_->memory_bytes();
  const Tensor turned = transpose(x.tensor, 0, -1);
  const Tensor part = slice(slice(turned, 0, 7, 66), 1, 2, 4);
  const Tensor tail = reshape(slice(x.tensor, 0, 1, 3), {10, 7, 10});
  EXPECT_EQ(context_->memory_bytes(), before);

  expect_near(turned, {70, 5, 3}, 0, [&](Index i) { return x(i[2], i[1], i[0]); });
  expect_near(part, {59, 2, 3}, 0, [&](Index i) { return x(i[2], i[1] + 2, i[0] + 7); });
  expect_near(tail, {10, 7, 10}, 0, [&](Index i) { return x(1 + i[0] / 5, i[0] % 5, 10 * i[1] + i[2]); });
  expect_near(reshape(part, {59, 6}), {59, 6}, 0, [&](Index i) { return x(i[1] % 3, i[1] / 3 + 2, i[0] + 7); });
}

// Vulkan allows a division 2.5 ulps.
TEST_P(Tensors, ArithmeticRepeatsSizesOfOne) {
  const Sample a = random({2, 1, 37, 130});
  const Sample b = random({3, 1, 130}, 0.5F, 2);
  const Shape both{2, 3, 37, 130};
  const auto left = [&](Index i) { return a(i[0], i[1], i[2], i[3]); };
  const auto right = [&](Index i) { return b(i[1], i[2], i[3]); };
  expect_near(a.tensor + b.tensor, both, 1, [&](Index i) { return left(i) + right(i); });
  expect_near(b.tensor - a.tensor, both, 1, [&](Index i) { return right(i) - left(i); });
  expect_near(a.tensor * b.tensor, both, 1, [&](Index i) { return left(i) * right(i); });
  expect_near(a.tensor / b.tensor, both, 3, [&](Index i) { return left(i) / right(i); });
  expect_near(a.tensor * 0.25F, a.tensor.shape(), 0, [&](Index i) { return left(i) / 4; });
}

TEST_P(Tensors, ActivationsHoldFarFromZero) {
  for (const float reach : {4.0F, 200.0F}) {
    const Sample x = random({1000}, -reach, reach);
    expect_near(sigmoid(x.tensor), {1000}, 8, [&](Index i) { return 1 / (1 + std::exp(-x(i[0]))); });
    expect_near(silu(x.tensor), {1000}, 8, [&](Index i) { return x(i[0]) / (1 + std::exp(-x(i[0]))); });
    expect_near(gelu(x.tensor), {1000}, 8, [&](Index i) {
      const double v = x(i[0]);
      return v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
    });
  }
}

// Each of the k partial sums, of about sqrt(k) / 3, is rounded: k / 6 ulps of 1 in all, as a random walk.
TEST_P(Tensors, MatmulAgreesAroundTheEdgesOfTiles) {
  for (const auto& [m, k, n] : {std::array<std::int64_t, 3>{1, 1, 1}, {1, 300, 65}, {65, 17, 129}, {3, 4096, 2}}) {
    const double ulps = 4 + static_cast<double>(k) / 2;
    const Sample a = random({m, k});
    const Sample b = random({k, n});
    const Sample weights = random({n, k});
    expect_near(matmul(a.tensor, b.tensor), {m, n}, ulps, [&](Index i) {
      return sum_over(a.tensor.shape()[1], [&](auto j) { return a(i[0], j) * b(j, i[1]); });
    });
    expect_near(matmul(a.tensor, transpose(weights.tensor)), {m, n}, ulps, [&](Index i) {
      return sum_over(a.tensor.shape()[1], [&](auto j) { return a(i[0], j) * weights(i[1], j); });
    });
  }
}

TEST_P(Tensors, MatmulRepeatsLeadingAxesAndTakesViews) {
  const Sample a = random({9, 1, 6, 20});
  const Sample b = random({7, 12, 5});
  expect_near(matmul(slice(slice(a.tensor, 3, 8, 20), 2, 1, 6), b.tensor), {9, 7, 5, 5}, 10, [&](Index i) {
    return sum_over(12, [&](auto j) { return a(i[0], i[1], i[2] + 1, j + 8) * b(i[1], j, i[3]); });
  });
}

TEST_P(Tensors, SoftmaxTakesLargeAndMaskedScores) {
  for (const std::int64_t cols : {1, 7, 700}) {
    const Sample x = random({3, cols}, 990, 1000);
    const auto weight = [&](auto row, auto col) { return std::exp(x(row, col) - 1000); };
    // Scaled so that a typical weight is 1.
    expect_near(softmax(x.tensor) * static_cast<float>(cols), {3, cols}, 32, [&](Index i) {
      return static_cast<double>(cols) * weight(i[0], i[1]) / sum_over(cols, [&](auto j) { return weight(i[0], j); });
    });
  }
  const Tensor masked = context_->tensor({3}, {-std::numeric_limits<float>::infinity(), 2, 2});
  expect_near(softmax(masked), {3}, 2, [](Index i) { return i[0] == 0 ? 0 : 0.5; });
}

TEST_P(Tensors, NormsWorkAlongTheLastAxis) {
  constexpr std::int64_t kCols = 301;
  constexpr float kEps = 0.01F;
  const Sample x = random({kCols, 5}, -1, 3);
  const Sample scale = random({kCols});
  const Sample shift = random({kCols});
  const auto standardized = [&](Index i, double mean) {
    const double squares = sum_over(kCols, [&](auto j) { return std::pow(x(j, i[0]) - mean, 2); });
    return (x(i[1], i[0]) - mean) / std::sqrt(squares / kCols + kEps) * scale(i[1]);
  };
  expect_near(rms_norm(transpose(x.tensor), scale.tensor, kEps), {5, kCols}, 8,
              [&](Index i) { return standardized(i, 0); });
  expect_near(layer_norm(transpose(x.tensor), scale.tensor, shift.tensor, kEps), {5, kCols}, 8, [&](Index i) {
    return standardized(i, sum_over(kCols, [&](auto j) { return x(j, i[0]); }) / kCols) + shift(i[1]);
  });
}

TEST_P(Tensors, RopeTurnsPairsAtLatePositions) {
  const Sample x = random({5, 3, 12});
  for (const bool adjacent : {false, true}) {
    const RopeOptions options{.first_position = 100000, .base = 500, .adjacent_pairs = adjacent};
    expect_near(rope(x.tensor, options), {5, 3, 12}, 3, [&](Index i) {
      const std::int64_t pair = adjacent ? i[2] / 2 : i[2] % 6;
      const std::int64_t first = adjacent ? 2 * pair : pair;
      const double angle = static_cast<double>(100000 + i[0]) / std::pow(500, static_cast<double>(2 * pair) / 12);
      const double a = x(i[0], i[1], first);
      const double b = x(i[0], i[1], first + (adjacent ? 1 : 6));
      return i[2] == first ? a * std::cos(angle) - b * std::sin(angle) : a * std::sin(angle) + b * std::cos(angle);
    });
  }
}

TEST_P(Tensors, AttentionSharesHeadsAndSeesNoLaterPosition) {
  const Sample q = random({4, 6, 8}, -2, 2);
  const Sample k = random({70, 2, 8}, -2, 2);
  const Sample v = random({70, 2, 3});
  for (const AttentionOptions& options : {AttentionOptions{}, {.causal = false, .scale = 0.5F}}) {
    expect_near(attention(q.tensor, k.tensor, v.tensor, options), {4, 6, 3}, 16, [&](Index i) {
      const auto weight = [&](std::int64_t position) {
        const double score = sum_over(8, [&](auto j) { return q(i[0], i[1], j) * k(position, i[1] / 3, j); });
        return std::exp(score * (options.scale ? 0.5 : 1 / std::sqrt(8.0)));
      };
      const std::int64_t visible = options.causal ? 67 + i[0] : 70;
      return sum_over(visible, [&](auto j) { return weight(j) * v(j, i[1] / 3, i[2]); }) / sum_over(visible, weight);
    });
  }
}

TEST_P(Tensors, ALongChainRunsInTheMemoryOfAFewTensors) {
  constexpr std::int64_t kCount = 4096;
  constexpr int kSteps = 300;
  Tensor sum = context_->tensor({kCount}, std::vector<float>(kCount, 0));
  std::optional<Tensor> halfway;
  for (int step = 1; step <= kSteps; ++step) {
    sum = sum + context_->tensor({1}, {static_cast<float>(step)});
    if (step == 100) halfway = sum;
    ASSERT_LE(context_->memory_bytes(), 6 * kCount * sizeof(float));
  }
  context_.reset();  // tensors outlive it
  expect_near(sum, {kCount}, 0, [](Index) { return kSteps * (kSteps + 1) / 2; });
  expect_near(*halfway, {kCount}, 0, [](Index) { return 5050; });
}

TEST_P(Tensors, ErrorsNameTheOpAndTheShapes) {
  const Tensor a = random({2, 3}).tensor;
  const Tensor b = random({4, 5}).tensor;
  const Tensor heads = random({2, 3, 5}).tensor;
  const Tensor foreign = Context({.backend = EngineOptions::Backend::cpu}).tensor({1}, {1});
  const auto refused = [](std::initializer_list<std::string_view> phrases, const std::function<void()>& action) {
    EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, phrases, action));
  };
  refused({"matmul", "[2, 3]", "[4, 5]"}, [&] { matmul(a, b); });
  refused({"matmul", "[6]"}, [&] { matmul(reshape(a, {6}), b); });
  refused({"matmul", "[2, 3, 5]", "[4, 5, 1]"}, [&] { matmul(heads, reshape(b, {4, 5, 1})); });
  refused({"add", "[2, 3]", "[4, 5]"}, [&] { a + b; });
  refused({"divide", "different contexts"}, [&] { a / foreign; });
  refused({"reshape", "[2, 3]", "[7]"}, [&] { reshape(a, {7}); });
  refused({"reshape", "[-1, 6]"}, [&] { reshape(a, {-1, 6}); });
  refused({"transpose", "[2, 3]", "axis 2"}, [&] { transpose(a, 0, 2); });
  refused({"slice", "[2, 3]", "1 to 4"}, [&] { slice(a, -1, 1, 4); });
  refused({"rms_norm", "[2, 3]", "[4, 5]"}, [&] { rms_norm(a, b, 0); });
  refused({"rope", "[2, 3, 5]"}, [&] { rope(heads); });
  refused({"attention", "[2, 3, 5]", "[2, 2, 5]"}, [&] { attention(heads, reshape(b, {2, 2, 5}), heads); });
  refused({"attention", "causal", "[1, 3, 5]"},
          [&] { attention(heads, slice(heads, 0, 0, 1), slice(heads, 0, 0, 1)); });
  refused({"tensor", "[2, 2]", "not 1"}, [&] { context_->tensor({2, 2}, {1}); });
  refused({"tensor", "[]"}, [&] { context_->tensor({}, {1}); });
  const Tensor column = random({50000, 1}).tensor;
  refused({"multiply", "[50000, 50000]"}, [&] { column* transpose(column); });
}

std::string name_of_place(const testing::TestParamInfo<Where>& place) {
  return std::array{"Cpu", "Vulkan", "Validated"}.at(static_cast<std::size_t>(place.param));
}

INSTANTIATE_TEST_SUITE_P(On, Tensors, testing::Values(Where::cpu, Where::vulkan, Where::small_validated_vulkan),
                         name_of_place);

using FailingDevice = Tensors;

TEST_P(FailingDevice, OnlyAReadSubmitsAShortChainAndALossIsThenFinal) {
  open_validated({.lost_at_submission = 0});
  const Tensor x = random({8, 8}).tensor;
  const Tensor y = softmax(matmul(x, x));
  EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] { y.read(); }));
  EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] { x + x; }));
}

TEST_P(FailingDevice, SpareMemoryIsGivenUpBeforeATensorIsRefused) {
  open_validated({.memory_bytes = 200 << 20});
  const Tensor row = context_->tensor({1024}, std::vector<float>(1024, 1));
  const auto of_megabytes = [&](std::int64_t count) {
    return row + context_->tensor({256 * count, 1}, std::vector<float>(256 * count, 2));
  };
  of_megabytes(60);
  const Tensor large = of_megabytes(112);
  EXPECT_TRUE(fails_with(ErrorKind::out_of_memory, {"no room for a tensor"}, [&] { of_megabytes(112); }));
  EXPECT_EQ(slice(slice(large, 0, 9999, 10000), 1, 0, 1).read(), std::vector{3.0F});
}

INSTANTIATE_TEST_SUITE_P(On, FailingDevice, testing::Values(Where::small_validated_vulkan), name_of_place);

}  // namespace
}  // namespace scoria::v1

// Context, Tensor and ops: the attention half of a decoder's layer, on made-up numbers.
#include <cmath>
#include <iostream>
#include <scoria/scoria.hpp>

#include "backend_argument.hpp"

namespace {

constexpr std::int64_t kTokens = 3;
constexpr std::int64_t kHeads = 2;
constexpr std::int64_t kWidth = 8;

// Element i is sin(rate * i).
scoria::Tensor wave(const scoria::Context& context, std::int64_t rows, double rate) {
  std::vector<float> values(rows * kWidth);
  for (double i = 0; float& value : values) value = static_cast<float>(std::sin(rate * i++));
  return context.tensor({rows, kWidth}, values);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "Usage: example_tensors auto|cpu|vulkan\n";
    return 2;
  }
  const scoria::Context context({.backend = backend_named(argv[1])});
  std::cerr << "Running on " << context.device() << ".\n";

  const scoria::Tensor x = wave(context, kTokens, 1);
  const scoria::Tensor normed = rms_norm(x, context.tensor({kWidth}, std::vector<float>(kWidth, 1)), 1e-5F);
  const auto project = [&](double rate) {
    return reshape(matmul(normed, transpose(wave(context, kWidth, rate))), {kTokens, kHeads, kWidth / kHeads});
  };
  const scoria::Tensor mixed = attention(rope(project(2)), rope(project(3)), project(4));
  const scoria::Tensor result = x + reshape(mixed, {kTokens, kWidth});

  // Nothing has waited for the device until here.
  for (int column = 0; const float value : result.read()) std::cout << value << (++column % kWidth == 0 ? '\n' : ' ');
} catch (const scoria::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

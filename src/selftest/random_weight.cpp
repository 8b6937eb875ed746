#include "selftest/random_weight.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace scoria::selftest {
namespace {

// About one block in 130 is of the right size where the scale has an 8-bit exponent, and more in other types.
constexpr int kMaxTries = 100'000;

// A window on an endless run of random bytes. Moving it by one byte gives every field a new value.
class RandomWindow {
 public:
  RandomWindow(std::mt19937& random, std::size_t size) : random_(random), size_(size) {}

  const std::byte* move(std::size_t distance) {
    first_ += distance;
    if (first_ + size_ > bytes_.size()) {
      bytes_.resize(kPoolBytes);
      std::ranges::generate(bytes_, [&] { return static_cast<std::byte>(random_()); });
      first_ = 0;
    }
    return &bytes_[first_];
  }

 private:
  static constexpr std::size_t kPoolBytes = 4096;

  std::mt19937& random_;
  std::size_t size_;
  std::size_t first_ = 0;
  std::vector<std::byte> bytes_;
};

// False if any weight is not finite.
bool is_of_size(std::span<const float> weights, float deviation) {
  const float squares = std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0F);
  const float expected = deviation * deviation * static_cast<float>(weights.size());
  return squares >= expected / 4 && squares <= expected * 4;
}

const std::byte* find_block(RandomWindow& window, const WeightType& type, float deviation, std::span<float> weights) {
  for (int tries = 0; tries < kMaxTries; ++tries) {
    const std::byte* block = window.move(tries == 0 ? type.block_bytes : 1);
    type.decode(block, weights);
    if (is_of_size(weights, deviation)) return block;
  }
  fail(ErrorKind::invalid_argument, "No random block of {} has weights of about {}. Ask for a size nearer to 1.",
       type.name, deviation);
}

}  // namespace

Weight random_blocks(std::mt19937& random, const WeightType& type, int rows, int cols, float deviation) {
  if (cols % type.block_weights != 0) {
    fail(ErrorKind::invalid_argument, "A row of {} needs a multiple of {} columns, which {} is not.", type.name,
         type.block_weights, cols);
  }
  auto bytes = std::make_shared<std::vector<std::byte>>(type.bytes(std::int64_t{rows} * cols));
  RandomWindow window(random, type.block_bytes);
  std::vector<float> weights(type.block_weights);
  for (auto out = bytes->begin(); out != bytes->end();) {
    out = std::copy_n(find_block(window, type, deviation, weights), type.block_bytes, out);
  }
  return {"selftest", &type, rows, cols, bytes->data(), bytes};
}

}  // namespace scoria::selftest

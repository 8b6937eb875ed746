// test_cpu_kernels CASES [SET]
//
// Holds each kernel of each set that this processor can run against the scalar one, on seeded random cases. It fails if
// SET is not among them. The self-test is what holds them all against f64.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <string>

#include "backends/cpu/kernels/kernels.hpp"
#include "quant/half.hpp"

namespace scoria::cpu {
namespace {

using Numbers = std::vector<float>;
using Bytes = std::vector<std::byte>;

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// SplitMix64: quick to seed, and the same everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint32_t bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return static_cast<std::uint32_t>((z ^ z >> 31) >> 32);
  }

  int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }
  bool one_in(int chances) { return between(1, chances) == 1; }
  float number(float limit = 1) { return static_cast<float>(static_cast<std::int32_t>(bits())) * 0x1p-31F * limit; }

  Numbers numbers(int count, float limit = 1) {
    Numbers all(count);
    for (float& x : all) x = number(limit);
    return all;
  }

 private:
  std::uint64_t state_;
};

void append(Numbers& to, std::span<const float> more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Products ------------------------------------------------------------------------------------------------------------

Numbers quantize(const Kernels& kernels, Random random) {
  const int groups = random.between(1, 4);
  Numbers x = random.numbers(groups * kGroupWeights, std::ldexp(1.0F, random.between(-30, 30)));
  if (random.one_in(4)) std::fill_n(x.begin(), kGroupWeights, 0.0F);
  if (random.one_in(4)) x.back() *= 1000;
  std::vector<Group> out(groups);
  Numbers results(x.size());
  kernels.quantize(x, out.data(), results.data());
  for (const Group& group : out) {
    results.insert(results.end(), group.codes.begin(), group.codes.end());
    append(results, std::array{group.scale, group.minus_magic, group.minus_sum, group.minus_half});
  }
  return results;
}

constexpr int kRows = 32;  // whole panels in every set

// Random panels, which hold the same rows whatever their height. With `extreme`, every code is the largest.
Bytes make_panels(const PanelFormat& format, int groups, int panel_rows, bool extreme, Random& random) {
  Bytes panels(kRows * format.row_bytes(groups));
  for (int row = 0; row < kRows; ++row) {
    std::byte* plane = &panels[row / panel_rows * panel_rows * format.row_bytes(groups)];
    const auto put = [&](int bytes, std::uint32_t item) {
      std::memcpy(plane + row % panel_rows * bytes, &item, bytes);
      plane += panel_rows * bytes;
    };
    const auto put_halves = [&](int bytes) {
      for (; bytes > 0; bytes -= 2) put(2, float_to_half(random.number()));
    };
    for (int group = 0; group < groups; ++group) {
      if (group % kSuperGroups == 0) put_halves(format.super_bytes());
      for (int word = 0; word < format.stored_bits; ++word) put(4, extreme ? ~0U : random.bits());
      if (format.fields == Fields::floats) {
        for (int i = 0; i < 4; ++i) put(4, std::bit_cast<std::uint32_t>(random.number()));
      } else if (format.fields == Fields::exponent) {
        put(1, random.one_in(8) ? random.between(0, 2) : random.between(124, 130));
      } else if (format.super_bytes() > 0) {
        put(format.field_bytes(), random.bits());
      } else {
        put_halves(format.field_bytes());
      }
    }
  }
  return panels;
}

// The products, and then one row of the weights.
Numbers multiply(const Kernels& kernels, Random random, std::size_t index) {
  const PanelFormat& format = kPanelFormats[index];
  const int groups = random.one_in(16) ? random.between(15, 35) : random.between(1, 3);
  const int tokens = random.one_in(2) ? random.between(1, 2) : random.between(3, 13);
  const bool extreme = random.one_in(8);  // the sums that come nearest to overflowing

  std::vector<Group> storage(ceil_div<std::int64_t>(groups, kBlockGroups) * tokens * kBlockGroups);
  const GroupRows x{storage.data(), tokens, tokens * kBlockGroups};
  for (int i = 0; i < tokens * groups; ++i) {
    const Numbers numbers = extreme ? Numbers(kGroupWeights, random.number()) : random.numbers(kGroupWeights);
    kScalarKernels.quantize(numbers, x.at(i / groups, i % groups), nullptr);
  }
  const Bytes bytes = make_panels(format, groups, kernels.panel_rows, extreme, random);
  Panels panels{.data = bytes.data(), .count = kRows / kernels.panel_rows, .groups = groups};
  for (std::uint8_t& level : panels.levels) level = random.between(0, (1 << format.code_bits) - 1);
  panels.levels.back() = (1 << format.code_bits) - 1;

  Numbers out(tokens * kRows, kNaN);
  kernels.multiply[index](panels, x, {out.data(), tokens, kRows});

  const int row = random.between(0, kRows - 1);
  panels.data += row / kernels.panel_rows * kernels.panel_rows * format.row_bytes(groups);
  out.resize(out.size() + groups * kGroupWeights, kNaN);
  kernels.decode_row[index](panels, row % kernels.panel_rows, &out[tokens * kRows]);
  return out;
}

Numbers multiply_floats(const Kernels& kernels, Random random, std::size_t index) {
  const int rows = random.between(1, 10);
  const int cols = 4 * random.between(1, 24);
  const int tokens = random.between(1, 13);
  const int size = kFloatTypes[index] == "F32" ? 4 : 2;
  Bytes weights(rows * cols * size);
  for (int i = 0; i < rows * cols; ++i) {
    const float weight = random.number();
    const std::uint32_t bits = size == 4                     ? std::bit_cast<std::uint32_t>(weight)
                               : kFloatTypes[index] == "F16" ? float_to_half(weight)
                                                             : float_to_bf16(weight);
    std::memcpy(&weights[i * size], &bits, size);
  }
  Numbers x = random.numbers(tokens * cols);
  Numbers out(tokens * rows, kNaN);
  kernels.multiply_floats[index]({weights.data(), rows}, {x.data(), tokens, cols}, {out.data(), tokens, rows});
  return out;
}

// Attention -----------------------------------------------------------------------------------------------------------

Numbers store_in_cache(const Kernels& kernels, Random random, CacheType type) {
  Bytes strips(2 * strip_bytes(type));
  const int cols = 8 * random.between(1, 4);
  const Numbers x = random.numbers(cols, std::ldexp(1.0F, random.between(-26, 26)));
  kernels.store_in_cache(x, {type, random.one_in(2), strips.data(), random.between(0, kPageTokens - 1)});
  Numbers written;  // each byte that is not 0, with its place
  for (std::size_t i = 0; i < strips.size(); ++i) {
    if (strips[i] != std::byte{}) written.push_back(static_cast<float>(256 * i + static_cast<int>(strips[i])));
  }
  return written;
}

Numbers attend(const Kernels& kernels, Random random, CacheType type) {
  const int dims = 8 * (random.one_in(8) ? random.between(5, 11) : random.between(1, 4));
  const int cols = round_up(dims, kStripCols);
  const int first_col = random.one_in(2) ? cols - dims : 0;
  const int queries = random.between(1, 13);
  const int first = random.between(0, kSegmentTokens - 1);
  const int end = random.between(first + 1, random.one_in(4) ? kSegmentTokens : std::min(first + 20, kSegmentTokens));

  // All that no query sees is NaN.
  const int page_bytes = cols / kStripCols * strip_bytes(type);
  Bytes cache(2 * kSegmentPages * page_bytes, std::byte{0xFF});
  const auto page = [&](bool keys, int index) { return &cache[(2 * index + (keys ? 0 : 1)) * page_bytes]; };
  for (int at = first; at < end; ++at) {
    for (const bool keys : {true, false}) {
      kScalarKernels.store_in_cache(random.numbers(cols), {type, keys, page(keys, at / kPageTokens), at % kPageTokens});
    }
  }
  std::vector<Glance> glances(queries);
  for (Glance& glance : glances) {
    glance.first = random.one_in(2) ? first : random.between(first, end - 1);
    glance.end = random.one_in(2) ? end : random.between(glance.first, end);
  }
  Numbers numbers = random.numbers(queries * dims);
  Numbers sums(queries * cols, kNaN);
  kernels.attend({.type = type,
                  .keys = {page(true, 0), page(true, 1)},
                  .values = {page(false, 0), page(false, 1)},
                  .first_col = first_col,
                  .cap = random.one_in(4) ? 2.0F : 0,
                  .queries = {numbers.data(), queries, dims},
                  .glances = glances.data(),
                  .sums = {sums.data(), queries, cols}});
  Numbers results;
  for (int query = 0; query < queries; ++query) {
    if (glances[query].first == glances[query].end) continue;
    append(results, std::span(sums).subspan(query * cols + first_col, dims));
    append(results, std::array{glances[query].top, glances[query].total});
  }
  return results;
}

// Recurrences ---------------------------------------------------------------------------------------------------------

Numbers delta_step(const Kernels& kernels, Random random) {
  const int dims = 4 * random.between(1, 6);
  const int cols = 4 * random.between(1, 20);
  Numbers state(dims * round_up(cols, kernels.delta_cols));
  Numbers results;
  for (int token = 0; token < 3; ++token) {
    const Numbers query = random.numbers(dims);
    const Numbers key = random.numbers(dims, 0.4F);
    const Numbers value = random.numbers(cols);
    const Numbers gates = random.numbers(2);
    Numbers out(cols, kNaN);
    for (int col = 0; col < cols; col += kernels.delta_cols) {
      kernels.delta_step({query, key, std::span(value).subspan(col, std::min(kernels.delta_cols, cols - col)),
                          std::abs(gates[0]), std::abs(gates[1]), &state[col * dims], &out[col]});
    }
    append(results, out);
  }
  return results;
}

Numbers scan_step(const Kernels& kernels, Random random) {
  const int size = random.between(1, 8);
  const int cols = random.between(1, 40);
  const Numbers inputs = random.numbers(2 * cols + 2 * size);
  const Numbers rates = random.numbers(size * cols);
  Numbers results = random.numbers((size + 1) * cols);
  kernels.scan_step({&inputs[0],
                     &inputs[cols],
                     &inputs[2 * cols],
                     &inputs[2 * cols + size],
                     rates.data(),
                     {results.data(), size, cols},
                     &results[size * cols]});
  return results;
}

// Rows ----------------------------------------------------------------------------------------------------------------

struct Check {
  std::string name;
  double bound;  // relative to the largest result, or to 1 if that is more
  std::function<Numbers(const Kernels&, Random)> run;
};

// A kernel's operands. The numbers after `x` must stay as they are.
struct Row {
  const Kernels& kernels;
  Random& random;
  std::span<float> x;
  const float* other;
};

constexpr double kRounding = 1e-6;  // a few steps of f32
constexpr double kLongSums = 2e-5;

Check on_row(std::string name, double bound, const std::function<void(const Row&)>& change) {
  return {std::move(name), bound, [=](const Kernels& kernels, Random random) {
            const int count = random.between(1, 100);
            const float limit = random.one_in(8) ? 200 : 4;
            Numbers x = random.numbers(count + 16, limit);
            const Numbers other = random.numbers(2 * count + 2, 10);
            change({kernels, random, std::span(x).first(count), other.data()});
            return x;
          }};
}

Numbers find_maxima(const Kernels& kernels, Random random) {
  Numbers x = random.numbers(random.between(1, 200));
  for (float& number : x) number -= 0.9F;
  const bool is_spoiled = random.one_in(4);
  if (is_spoiled) x[random.between(0, static_cast<int>(x.size()) - 1)] = random.one_in(2) ? kNaN : -INFINITY;
  const std::size_t run = random.between(1, 70);
  Numbers maxima(ceil_div(x.size(), run));
  const bool is_finite = kernels.find_maxima(x, run, maxima.data());
  if (is_spoiled) maxima.clear();
  maxima.push_back(is_finite ? 1 : 0);
  return maxima;
}

std::vector<Check> all_checks() {
  std::vector<Check> checks{
      {"quantize", 0, quantize},
      {"delta_step", kLongSums, delta_step},
      {"scan_step", kLongSums, scan_step},
      {"find_maxima", 0, find_maxima},
      on_row("add", 0, [](const Row& row) { row.kernels.add(row.x, row.other); }),
      on_row("multiply_by", 0, [](const Row& row) { row.kernels.multiply_by(row.x, row.other); }),
      on_row("add_product", kRounding,
             [](const Row& row) { row.kernels.add_product(row.x, row.other, row.other + 1); }),
      on_row("blend", kRounding,
             [](const Row& row) { row.kernels.blend(row.x, 0.3F, row.other, row.random.number()); }),
      on_row("scale", 0, [](const Row& row) { row.kernels.scale(row.x, row.random.number()); }),
      on_row("soft_cap", kRounding, [](const Row& row) { row.kernels.soft_cap(row.x, row.random.between(1, 50)); }),
      on_row("activate", kRounding,
             [](const Row& row) {
               const auto activation =
                   static_cast<Activation>(row.random.between(0, static_cast<int>(Activation::erf_gelu)));
               row.kernels.activate(row.x, activation, row.random.one_in(2) ? row.other : nullptr);
             }),
      on_row("standardize", kLongSums,
             [](const Row& row) {
               row.kernels.standardize(row.x, row.random.one_in(2) ? Norm::Kind::rms : Norm::Kind::layer, 1e-2F);
             }),
      on_row("rotate", 0,
             [](const Row& row) {
               const auto pairing = row.random.one_in(2) ? Rope::Pairing::halves : Rope::Pairing::adjacent;
               row.kernels.rotate(row.x.data(), {row.other, row.x.size() / 2 * 2}, pairing);
             }),
  };
  const auto add = [&](std::string_view kernel, std::string_view variant, double bound, auto run, auto argument) {
    checks.push_back({std::string(kernel).append(" ").append(variant), bound,
                      [=](const Kernels& kernels, Random random) { return run(kernels, random, argument); }});
  };
  for (std::size_t i = 0; i < kPanelFormats.size(); ++i) {
    add("multiply", i == kWideFormat ? "wide" : kPanelFormats[i].type, kLongSums, multiply, i);
  }
  for (std::size_t i = 0; i < kFloatTypes.size(); ++i) add("multiply", kFloatTypes[i], kLongSums, multiply_floats, i);
  for (std::size_t i = 0; i < kCacheTypeNames.size(); ++i) {
    add("store_in_cache", kCacheTypeNames[i], 0, store_in_cache, static_cast<CacheType>(i));
    add("attend", kCacheTypeNames[i], kLongSums, attend, static_cast<CacheType>(i));
  }
  return checks;
}

// Infinite for a NaN.
double difference(const Numbers& got, const Numbers& want) {
  if (got.size() != want.size()) return INFINITY;
  double size = 1;
  double most = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(got[i] - want[i])) return INFINITY;
    size = std::max<double>(size, std::abs(want[i]));
    most = std::max<double>(most, std::abs(got[i] - want[i]));
  }
  return most / size;
}

bool agrees(const Kernels& kernels, const Check& check, int cases) {
  double worst = 0;
  int worst_seed = 0;
  for (int seed = 0; seed < cases; ++seed) {
    const double error = difference(check.run(kernels, Random(seed)), check.run(kScalarKernels, Random(seed)));
    if (error > worst) std::tie(worst, worst_seed) = std::pair(error, seed);
  }
  std::printf("%-4s %-7s %-20s %d cases, error %.1e at seed %d, bound %.0e\n", worst <= check.bound ? "ok" : "FAIL",
              std::string(kernels.name).c_str(), check.name.c_str(), cases, worst, worst_seed, check.bound);
  return worst <= check.bound;
}

}  // namespace
}  // namespace scoria::cpu

int main(int argc, char** argv) {
  using namespace scoria::cpu;
  const long cases = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (cases < 1) {
    std::puts("Usage: test_cpu_kernels CASES [SET]");
    return 2;
  }
  const std::span<const Kernels* const> sets = usable_kernels().subspan(1);
  if (argc > 2 && std::ranges::find(sets, argv[2], &Kernels::name) == sets.end()) {
    std::printf("This processor cannot run the %s kernels.\n", argv[2]);
    return 1;
  }
  if (sets.empty()) std::puts("Skipped: this processor runs only the scalar kernels.");
  bool passed = true;
  for (const Kernels* kernels : sets) {
    for (const Check& check : all_checks()) passed = agrees(*kernels, check, static_cast<int>(cases)) && passed;
  }
  return passed ? 0 : 1;
}

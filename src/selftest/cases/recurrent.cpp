// Ops that carry state from step to step. Their inputs are rows of embedding tables.
#include <algorithm>
#include <cmath>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

// Every way to name slots, in every shape, with spans both shorter and longer than a convolution's reach.
void add_stateful_steps(Scenario& s) {
  s.add_spoiling_step(kEightTokens, {{0, 2}, {1, 2}, {2, 2}, {3, 1}, {4, 1}});
  for (std::int32_t sequence = 0; sequence <= 4; ++sequence) s.end_sequence(sequence);
  s.add_step(kTiled, {{1, 1}, {0, 67}, {2, 2}});
  s.add_step(kOneToken, {{4, 1}});
  s.take_snapshot(0);
  s.add_step(kOneToken, {{0, 1}});
  s.add_step(kEightTokens, {{2, 1}, {0, 4}, {3, 2}, {1, 1}});
  s.return_to_snapshot(0);
  s.take_snapshot(2);
  s.add_step(kEightTokens, {{0, 2}, {2, 1}, {4, 5}});
  s.return_to_snapshot(0);
  s.return_to_snapshot(2);
  s.take_snapshot(5);
  s.add_step(kTiled, {{1, 33}, {0, 9}, {2, 1}, {3, 2}, {5, 3}});
  s.add_step(kReplies, {{5, 1}, {3, 1}, {2, 1}, {1, 1}, {0, 1}, {4, 1}});
  s.add_step(kEightTokens, {{0, 5, 4}, {1, 3, 1}});
  s.add_step(kReplies, {{1, kMaxReplySpan, 7}, {3, 1}, {0, 6, 5}, {2, 3}, {6, 2, 1}});
  s.add_step(kEightTokens, {{1, 2}, {2, 1}, {6, 1}});
  s.add_step(kOneToken, {{0, 1}});
}

// What softplus and sigmoid take: now and then a number whose exponential overflows or vanishes.
Weight gate_table(Scenario& s, int cols, float mean) {
  std::vector<float> numbers = s.normal(std::size_t{kVocabulary} * cols, 1, mean);
  for (float& number : numbers) {
    if (s.below(32) == 0) number = s.below(2) == 0 ? 100 : -100;
  }
  return f32_weight(cols, numbers);
}

// From remembering a hundred tokens, in the first column, to forgetting each at once, in the last.
Weight decay_rates(Scenario& s, int rows, int cols) {
  std::vector<float> rates = s.normal(static_cast<std::size_t>(rows) * cols, 0.2F);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const float place = static_cast<float>(i % cols) / static_cast<float>(cols - 1);
    rates[i] = -std::exp(rates[i] - 5 + 8 * place);
  }
  return f32_weight(cols, rates);
}

void convolutions(Scenario& s) {
  constexpr int kWide = 1092;  // more than one pass of a workgroup
  constexpr int kNarrow = 36;
  const std::array tables{f32_weight(kWide, s.poisoned(kWide)), f32_weight(kNarrow, s.poisoned(kNarrow))};
  const std::array taps{s.matrix("F32", kWide, 4), s.matrix("BF16", kNarrow, kMaxTaps), s.matrix("F32", kNarrow, 3)};
  const Weight bias = s.bias(kNarrow);
  s.set_graph([=, layer = s.layer()](Graph& g) {
    const Tensor narrow = embed_tokens(g, tables[1]);
    g.keep(convolve_silu(embed_tokens(g, tables[0]), taps[0], std::nullopt, layer));
    g.keep(convolve_silu(narrow, taps[1], bias, layer + 1));
    g.keep(convolve_silu(narrow, taps[2], std::nullopt, layer + 2));
  });
  add_stateful_steps(s);
}

DeltaNet with_decays(Scenario& s, DeltaNet net) {
  net.decay_rate = decay_rates(s, 1, net.value_heads);
  net.decay_bias = s.bias(net.value_heads);
  return net;
}

int qkv_cols(const DeltaNet& net) {
  return 2 * net.key_heads * net.key_dim + net.value_heads * net.value_dim;
}

// Values are large, since a query recalls little of them. Some tokens have no query or key to normalize.
Weight qkv_table(Scenario& s, const DeltaNet& net) {
  const int cols = qkv_cols(net);
  std::vector<float> numbers = s.poisoned(cols, 8);
  for (std::ptrdiff_t token = 7; token < kVocabulary; token += 16) {
    std::fill_n(numbers.begin() + token * cols, 2 * net.key_heads * net.key_dim, 0.0F);
  }
  return f32_weight(cols, numbers);
}

void set_delta_rule(Scenario& s, const DeltaNet& shape) {
  const DeltaNet net = with_decays(s, shape);
  const std::array tables{qkv_table(s, net), gate_table(s, net.value_heads, 0), gate_table(s, net.value_heads, 0)};
  s.set_graph([=, layer = s.layer()](Graph& g) {
    const std::array in{embed_tokens(g, tables[0]), embed_tokens(g, tables[1]), embed_tokens(g, tables[2])};
    g.keep(delta_rule(in[0], in[1], in[2], net, layer));
  });
  add_stateful_steps(s);
}

void small_delta_rule(Scenario& s) {
  set_delta_rule(s, {.key_heads = 2, .value_heads = 4, .key_dim = 12, .value_dim = 20});
  s.add_step(kFullChunk, {{1, 512}});
}

void usual_delta_rule(Scenario& s) {
  set_delta_rule(
      s, {.key_heads = 2, .value_heads = 4, .key_dim = 128, .value_dim = 128, .sharing = DeltaNet::Sharing::tiled});
}

void widest_delta_rule(Scenario& s) {
  set_delta_rule(s, {.key_heads = 4, .value_heads = 4, .key_dim = kMaxStateDim, .value_dim = 8});
}

// A convolution and a delta rule keep the two states of one layer. The number of heads is no multiple of 4.
void delta_layer(Scenario& s) {
  const DeltaNet net = with_decays(
      s, {.key_heads = 2, .value_heads = 6, .key_dim = 16, .value_dim = 8, .sharing = DeltaNet::Sharing::tiled});
  const Weight table = f32_weight(qkv_cols(net), s.poisoned(qkv_cols(net), 4));
  const Weight taps = s.matrix("F32", qkv_cols(net), 4);
  const std::array gates{s.matrix("F32", net.value_heads, 96), s.matrix("F32", net.value_heads, 96)};
  s.set_graph([=, layer = s.layer()](Graph& g) {
    const Tensor x = input(g, 96);
    const std::array in{convolve_silu(embed_tokens(g, table), taps, std::nullopt, layer), linear(x, gates[0]),
                        linear(x, gates[1])};
    g.keep(delta_rule(in[0], in[1], in[2], net, layer));
  });
  add_stateful_steps(s);
}

void scan(Scenario& s, int cols, int size) {
  const float deviation = std::pow(static_cast<float>(size), -0.25F);  // write . read is about 1
  const Weight intervals = gate_table(s, cols, -1);
  // A long interval multiplies its input, which would then hide the errors of the rest of its row.
  std::vector<float> inputs = s.poisoned(cols);
  std::ranges::transform(inputs, intervals.decode(), inputs.begin(),
                         [](float x, float interval) { return x / std::max(interval, 1.0F); });
  const std::array tables{f32_weight(cols, inputs), intervals, f32_weight(size, s.poisoned(size, deviation)),
                          f32_weight(size, s.poisoned(size, deviation))};
  const Weight rates = decay_rates(s, cols, size);
  const Weight skip = s.bias(cols);
  s.set_graph([=, layer = s.layer()](Graph& g) {
    const Tensor x = embed_tokens(g, tables[0]);
    const ScanInputs others{.interval = embed_tokens(g, tables[1]),
                            .write = embed_tokens(g, tables[2]),
                            .read = embed_tokens(g, tables[3]),
                            .rates = rates,
                            .skip = skip};
    g.keep(selective_scan(x, others, layer));
  });
  add_stateful_steps(s);
}

}  // namespace

void add_recurrent_cases(Cases& cases) {
  cases.push_back({"recurrent/convolution", convolutions});
  cases.push_back({"recurrent/delta/grouped-12x20", small_delta_rule});
  cases.push_back({"recurrent/delta/tiled-128x128", usual_delta_rule});
  cases.push_back({"recurrent/delta/256x8", widest_delta_rule});
  cases.push_back({"recurrent/delta/tiled-layer", delta_layer});
  cases.push_back({"recurrent/scan/132x16", [](Scenario& s) { scan(s, 132, 16); }});
  cases.push_back({"recurrent/scan/20x256", [](Scenario& s) { scan(s, 20, kMaxStateDim); }});
}

}  // namespace scoria::selftest

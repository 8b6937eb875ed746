// Draws tokens from inputs that Valgrind's memcheck takes for undefined, so that it reports each branch and address
// that depends on them. Writes the tokens to standard output, as 32-bit integers.
//
//   scoria_secret_draws ordinary|constant-time backend|host [logits] [seed] [tokens]
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <memory>
#include <random>
#include <set>
#include <string_view>

#include "backends/cpu/cpu_backend.hpp"
#include "engine/host_sampler.hpp"
#include "graph/graph.hpp"

namespace scoria {
namespace {

constexpr int kVocabulary = 1004;  // the sampler has to pad it
constexpr int kDraws = 3;          // for each setting. The last has a NaN among its logits

const std::vector<SamplerSettings> kSettings{
    {},
    {.repeat_penalty = 1.3F},
    {.temperature = 1},
    {.temperature = 2, .top_k = 5},
    {.temperature = 0.7F, .top_p = 0.5F},
    {.temperature = 1, .min_p = 0.05F},
    {.temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .repeat_penalty = 1.2F},
};

// Keeps the values. Memcheck does not know that two XORs with the same unwritten bytes cancel.
void make_undefined(std::span<std::byte> bytes) {
  const auto unwritten = std::make_unique_for_overwrite<std::byte[]>(bytes.size());
  const volatile std::byte* volatile const opaque = unwritten.get();
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] ^= opaque[i];
  }
}

class Inputs {
 public:
  explicit Inputs(std::set<std::string_view> secrets) : secrets_(std::move(secrets)) {}

  std::vector<float> logits(int draw) {
    std::vector<float> row(kVocabulary);
    std::ranges::generate(row, [&] { return std::normal_distribution<float>(0, 3)(random_); });
    row[1] = std::numeric_limits<float>::denorm_min();
    if (draw == kDraws - 1) row[2] = std::numeric_limits<float>::quiet_NaN();
    hide("logits", std::span(row));
    return row;
  }

  SamplerSettings seeded(SamplerSettings settings) {
    settings.seed = random_();
    hide("seed", std::span(&settings.seed, 1));
    return settings;
  }

  std::vector<TokenId> tokens() {
    std::vector<TokenId> ids(40);
    std::ranges::generate(ids, [&] { return static_cast<TokenId>(random_() % kVocabulary); });
    hide("tokens", std::span(ids));
    return ids;
  }

 private:
  template <typename T>
  void hide(std::string_view name, std::span<T> values) const {
    if (secrets_.contains(name)) make_undefined(std::as_writable_bytes(values));
  }

  std::set<std::string_view> secrets_;
  std::mt19937_64 random_{1};
};

// The recent tokens are the back end's own earlier draws, and so as secret as what they were drawn from.
void draw_on_backend(bool constant_time, const SamplerSettings& settings, Inputs& inputs, std::vector<TokenId>& drawn) {
  Graph graph({.tokens = 1, .outputs = 1, .depth = kDraws});
  sample(select_outputs(input(graph, kVocabulary)));
  const auto backend = cpu::make_backend({.threads = 1, .constant_time = constant_time});
  const auto program = backend->compile(graph.plan());
  std::vector<TokenId> sequence{7};
  for (int draw = 0; draw < kDraws; ++draw) {
    const Step step{.spans = {{.first_position = draw, .tokens = std::span(sequence).last(1)}},
                    .outputs = {{.sampler = inputs.seeded(settings), .recent = sequence}}};
    drawn.push_back(backend->wait(program->submit(step, inputs.logits(draw))).front());
    sequence.push_back(kPendingToken);
  }
}

void draw_on_host(bool constant_time, const SamplerSettings& settings, Inputs& inputs, std::vector<TokenId>& drawn) {
  const std::vector<std::uint32_t> mask(kVocabulary / 32, 0xF0FF0FFF);
  int turn = 0;
  const Steering steering{
      .logit_bias = {{3, 4.0F}, {500, -100.0F}},
      .presence_penalty = 0.5F,
      .frequency_penalty = 0.25F,
      .dictate = [&](std::optional<TokenId>) { return ++turn == kDraws ? std::optional(4) : std::nullopt; }};
  const MaskSource masks = [&](std::optional<TokenId>) { return std::span(mask); };
  HostSampler sampler({.settings = inputs.seeded(settings), .penalty_length = 32}, steering, masks, constant_time);
  std::vector<TokenId> sequence = inputs.tokens();
  for (int draw = 0; draw < kDraws; ++draw) {
    sampler.prepare();
    sequence.push_back(sampler.draw(inputs.logits(draw), sequence));
    drawn.push_back(sequence.back());
  }
}

}  // namespace
}  // namespace scoria

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (words.size() < 2) {
    std::fputs("Usage: scoria_secret_draws ordinary|constant-time backend|host [logits] [seed] [tokens]\n", stderr);
    return 2;
  }
  const auto draw = words[1] == "host" ? scoria::draw_on_host : scoria::draw_on_backend;
  scoria::Inputs inputs({words.begin() + 2, words.end()});
  std::vector<scoria::TokenId> drawn;
  for (const auto& settings : scoria::kSettings) draw(words[0] == "constant-time", settings, inputs, drawn);
  return write(STDOUT_FILENO, drawn.data(), std::span(drawn).size_bytes()) > 0 ? 0 : 1;
}

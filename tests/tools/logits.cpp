// Gives the Python tests a model's raw numbers, to hold against a reference.
//
//   scoria_logits MODEL PROMPTS OUT [--backend B] [--device N] [--tier T] [--precision P] [--context N] [--threads N]
//                 [--mode prefill|decode|greedy] [--chunk N] [--prefix N] [--tokens N] [--steps FILE]
//                 [--kv f16|q8] [--deterministic 0|1] [--cut N] [--cpu-layers N] [--cpu-experts N]
//                 [--cpu-embedding 0|1] [--quant RECIPE]
//
// PROMPTS is a text file with one prompt a line, as token ids between spaces. OUT gets, prompt after prompt:
//   prefill  f32 [positions, vocabulary]: every position, computed in chunks of --chunk tokens (512)
//   decode   f32 [positions - prefix, vocabulary]: each position from --prefix (0) on, computed by a step of its own
//   greedy   i32 [tokens]: --tokens (128) ids from the scheduler's loop, which no token stops
// With --steps, it runs just the steps of FILE, and OUT gets f32 [outputs, vocabulary] of each. A line is a step: for
// each span the number of a prompt, its first position and its end; then -1 and the rows of the outputs. Prompts of one
// length can run side by side. Those of another length overwrite their cache.
// From layer --cut on, the model runs on a second logical device of the same GPU.
// With --keep FILE, the model is pruned to the ids on that file's line, and its logits are theirs alone.
// The device's description goes to stdout.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/load.hpp"
#include "engine/token_pass.hpp"
#include "models/pruning.hpp"
#include "quantize/quantizer.hpp"

namespace scoria {
namespace {

class Flags {
 public:
  explicit Flags(std::span<const std::string> words) {
    for (; words.size() >= 2; words = words.subspan(2)) values_[words[0]] = words[1];
  }

  std::optional<std::string> text(const std::string& name) {
    auto node = values_.extract(name);
    return node ? std::optional(node.mapped()) : std::nullopt;
  }

  std::optional<int> number(const std::string& name) {
    const std::optional<std::string> value = text(name);
    return value ? std::optional(std::stoi(*value)) : std::nullopt;
  }

  // The first choice is the default.
  template <typename Value>
  Value choice(const std::string& name, const std::vector<std::pair<std::string, Value>>& choices) {
    const std::string chosen = text(name).value_or(choices.front().first);
    for (const auto& [word, value] : choices) {
      if (word == chosen) return value;
    }
    fail(ErrorKind::invalid_argument, "{} cannot be {}.", name, chosen);
  }

  void check_all_read() const {
    if (!values_.empty()) fail(ErrorKind::invalid_argument, "{} is not a flag.", values_.begin()->first);
  }

 private:
  std::map<std::string, std::string> values_;
};

EngineOptions engine_options(Flags& flags) {
  using Kind = EngineOptions::Backend;
  using Digits = EngineOptions::Precision;
  using Cache = EngineOptions::CacheType;
  return {.backend = flags.choice<Kind>("--backend",
                                        {{"auto", Kind::automatic}, {"cpu", Kind::cpu}, {"vulkan", Kind::vulkan}}),
          .device = flags.number("--device"),
          .tier = flags.text("--tier"),
          .precision = flags.choice<Digits>("--precision", {{"fast", Digits::fast}, {"exact", Digits::exact}}),
          .context = flags.number("--context"),
          .threads = flags.number("--threads"),
          .deterministic = flags.number("--deterministic") == 1,
          .cache_type = flags.choice<std::optional<Cache>>(
              "--kv", {{"auto", std::nullopt}, {"f16", Cache::f16}, {"q8", Cache::q8}})};
}

Placement placement_of(Flags& flags) {
  Placement placement{.host_layers = flags.number("--cpu-layers").value_or(0),
                      .host_experts = flags.number("--cpu-experts").value_or(0),
                      .host_embedding = flags.number("--cpu-embedding") == 1};
  if (const std::optional<int> cut = flags.number("--cut")) placement.cuts.push_back(*cut);
  return placement;
}

using Lines = std::vector<std::vector<std::int32_t>>;

Lines read_lines(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail(ErrorKind::not_found, "Cannot read {}.", path);
  Lines lines;
  for (std::string line; std::getline(file, line);) {
    std::istringstream numbers(line);
    lines.emplace_back(std::istream_iterator<std::int32_t>(numbers), std::istream_iterator<std::int32_t>());
  }
  return lines;
}

template <typename Number>
void write(std::ofstream& out, const std::vector<Number>& numbers) {
  out.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(numbers) * std::streamsize{sizeof(Number)});
}

// Room for the largest step, and for all prompts of any one length.
LoadOptions room_for_steps(const Lines& prompts) {
  LoadOptions options{.step_tokens = kMaxStepTokens};
  for (const std::vector<TokenId>& prompt : prompts) {
    const auto alike = std::ranges::count(prompts, prompt.size(), std::ranges::size);
    options.batches.push_back({.sequences = static_cast<int>(alike), .positions = static_cast<int>(prompt.size())});
  }
  return options;
}

void run_steps(Generator& generator, const Lines& prompts, const Lines& steps, std::ofstream& out) {
  std::vector<FixedSequence> sequences;
  std::map<std::size_t, int> slots_taken;  // by length
  for (const std::vector<TokenId>& prompt : prompts) {
    sequences.emplace_back(generator.layout(), slots_taken[prompt.size()]++, prompt);
  }
  Runner& runner = generator.runner();
  for (const std::vector<std::int32_t>& line : steps) {
    Step step;
    std::size_t at = 0;
    for (; line.at(at) >= 0; at += 3)
      step.spans.push_back(sequences.at(line[at]).span(line.at(at + 1), line.at(at + 2)));
    while (++at < line.size()) step.outputs.push_back({.row = line[at]});
    runner.wait(runner.submit(step));
    if (!step.outputs.empty()) write(out, runner.read_logits());
  }
}

ModelFiles open_model(const std::string& path, const std::optional<std::string>& recipe) {
  if (!recipe) return ModelFiles(path);
  const quantize::Quantizer quantizer{ModelFiles(path)};
  return quantizer.produce(quantizer.named(*recipe)).files;
}

enum class Mode : std::uint8_t { prefill, decode, greedy };

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3 || arguments.size() % 2 == 0) {
    fail(ErrorKind::invalid_argument, "Usage: scoria_logits MODEL PROMPTS OUT [--flag value]...");
  }
  Flags flags({arguments.begin() + 3, arguments.end()});
  EngineOptions options = engine_options(flags);
  const Placement placement = placement_of(flags);
  if (!placement.cuts.empty()) options.further_devices.push_back(options.device.emplace(options.device.value_or(0)));
  const Mode mode =
      flags.choice<Mode>("--mode", {{"prefill", Mode::prefill}, {"decode", Mode::decode}, {"greedy", Mode::greedy}});
  const int chunk = std::max(1, flags.number("--chunk").value_or(kCpuStepTokens));
  const int prefix = flags.number("--prefix").value_or(0);
  const int tokens = flags.number("--tokens").value_or(128);
  const std::optional<std::string> steps = flags.text("--steps");
  const std::optional<std::string> keep = flags.text("--keep");
  const ModelFiles files = open_model(arguments[0], flags.text("--quant"));
  flags.check_all_read();
  const Lines prompts = read_lines(arguments[1]);

  LoadOptions load = steps ? room_for_steps(prompts) : LoadOptions{};
  load.placement.emplace(placement);
  Checkpoint checkpoint(files);
  if (keep) checkpoint = pruned(checkpoint, read_lines(*keep).at(0));
  Generator generator = load_generator(checkpoint, select_device(options), options.context,
                                       mode == Mode::greedy ? Logits::sampled_only : Logits::readable, load);
  std::puts(generator.runner().description().c_str());
  std::ofstream out(arguments[2], std::ios::binary);
  if (steps) run_steps(generator, prompts, read_lines(*steps), out);
  for (const std::vector<TokenId>& prompt : steps ? Lines{} : prompts) {
    if (mode == Mode::greedy) {
      generator.reset();
      write(out, generator.complete({.prompt = prompt, .max_tokens = tokens}));
      continue;
    }
    const std::vector<TokenId> rows = checkpoint.kept_tokens().rows_of(prompt);
    TokenPass pass(generator, rows);
    if (mode == Mode::decode) pass.skip_to(std::min(prefix, static_cast<int>(prompt.size())), chunk);
    while (!pass.done()) write(out, pass.next_logits(mode == Mode::decode ? 1 : chunk));
  }
  if (!out.flush()) fail(ErrorKind::io, "Cannot write {}.", arguments[2]);
}

}  // namespace
}  // namespace scoria

int main(int argc, char** argv) {
  try {
    scoria::set_log_sink([](scoria::LogLevel, std::string_view line) { fmt::print(stderr, "{}\n", line); });
    scoria::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

// Gives the Python tests a model's raw numbers, to hold against a reference.
//
//   scoria_logits MODEL PROMPTS OUT [--backend B] [--device N] [--tier T] [--precision P] [--context N] [--threads N]
//                 [--mode prefill|decode|greedy] [--chunk N] [--prefix N] [--tokens N]
//
// PROMPTS is a text file with one prompt a line, as token ids between spaces. OUT gets, prompt after prompt:
//   prefill  f32 [positions, vocabulary]: every position, computed in chunks of --chunk tokens (512)
//   decode   f32 [positions - prefix, vocabulary]: each position from --prefix (0) on, computed by a step of its own
//   greedy   i32 [tokens]: --tokens (128) ids from the scheduler's loop, which no token stops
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
  return {.backend = flags.choice<Kind>("--backend",
                                        {{"auto", Kind::automatic}, {"cpu", Kind::cpu}, {"vulkan", Kind::vulkan}}),
          .device = flags.number("--device"),
          .tier = flags.text("--tier"),
          .precision = flags.choice<Digits>("--precision", {{"fast", Digits::fast}, {"exact", Digits::exact}}),
          .context = flags.number("--context"),
          .threads = flags.number("--threads")};
}

std::vector<std::vector<TokenId>> read_prompts(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail(ErrorKind::not_found, "Cannot read {}.", path);
  std::vector<std::vector<TokenId>> prompts;
  for (std::string line; std::getline(file, line);) {
    std::istringstream ids(line);
    prompts.emplace_back(std::istream_iterator<TokenId>(ids), std::istream_iterator<TokenId>());
  }
  return prompts;
}

template <typename Number>
void write(std::ofstream& out, const std::vector<Number>& numbers) {
  out.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(numbers) * std::streamsize{sizeof(Number)});
}

// Runs the positions [begin, end) in steps of `chunk`, and writes their logits if there is an `out`.
void run_positions(Runner& runner, const std::vector<TokenId>& prompt, int begin, int end, int chunk,
                   std::ofstream* out) {
  // Backwards, so that a kernel cannot get by without the page table. A window's cache is used as a ring.
  const int capacity = page_quota(runner.model().context(), runner.model().config().window);
  std::vector<std::int32_t> pages(static_cast<std::size_t>(pages_for(end)));
  for (int next = 0; std::int32_t& page : pages) page = capacity - 1 - next++ % capacity;

  for (int first = begin; first < end; first += chunk) {
    const int count = std::min(chunk, end - first);
    Step step{.spans = {{.first_position = first,
                         .tokens = {prompt.begin() + first, prompt.begin() + first + count},
                         .pages = pages}}};
    if (out == nullptr) runner.wait(runner.submit(step));
    // A step has few outputs, so a long chunk runs again for each group of them.
    for (int row = 0; out != nullptr && row < count;) {
      step.outputs.clear();
      for (; row < count && step.outputs.size() < kMaxStepOutputs; ++row) step.outputs.push_back({.row = row});
      runner.submit(step);
      write(*out, runner.read_logits());
    }
  }
}

enum class Mode : std::uint8_t { prefill, decode, greedy };

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3 || arguments.size() % 2 == 0) {
    fail(ErrorKind::invalid_argument, "Usage: scoria_logits MODEL PROMPTS OUT [--flag value]...");
  }
  Flags flags({arguments.begin() + 3, arguments.end()});
  const EngineOptions options = engine_options(flags);
  const Mode mode =
      flags.choice<Mode>("--mode", {{"prefill", Mode::prefill}, {"decode", Mode::decode}, {"greedy", Mode::greedy}});
  const int chunk = std::max(1, flags.number("--chunk").value_or(kMaxStepTokens));
  const int prefix = flags.number("--prefix").value_or(0);
  const int tokens = flags.number("--tokens").value_or(128);
  flags.check_all_read();

  Generator generator = load_generator(Checkpoint(ModelFiles(arguments[0])), select_device(options), options.context,
                                       mode == Mode::greedy ? Logits::sampled_only : Logits::readable);
  std::puts(generator.runner().description().c_str());
  std::ofstream out(arguments[2], std::ios::binary);
  for (const std::vector<TokenId>& prompt : read_prompts(arguments[1])) {
    const auto length = static_cast<int>(prompt.size());
    if (mode == Mode::prefill) {
      run_positions(generator.runner(), prompt, 0, length, chunk, &out);
    } else if (mode == Mode::decode) {
      const int split = std::clamp(prefix, 0, length);
      run_positions(generator.runner(), prompt, 0, split, chunk, nullptr);
      run_positions(generator.runner(), prompt, split, length, 1, &out);
    } else {
      generator.reset();
      write(out, generator.complete({.prompt = prompt, .max_tokens = tokens}));
    }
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

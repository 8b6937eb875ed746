// Whole models on a device that is small, short of memory, lost or wrong.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <regex>

#include "backends/vulkan/validated.hpp"
#include "base/log.hpp"
#include "engine/complete_from_cache.hpp"
#include "engine/fitter.hpp"
#include "engine/load.hpp"
#include "engine/token_pass.hpp"
#include "models/tiny_model.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"

namespace scoria::vulkan {
namespace {

using test::fails_with;
using testing::HasSubstr;

// A Llama of random F32 weights. It is narrow, so that a software driver compiles its kernels quickly.
class NarrowModel {
 public:
  static constexpr int kWidth = 32;

  struct Sizes {
    int vocabulary = 300;
    int hidden = 48;
    int layers = 2;
  };

  explicit NarrowModel(const Sizes& sizes) {
    folder_.write("config.json", fmt::format(R"({{"model_type":"llama","vocab_size":{},"hidden_size":32,
        "intermediate_size":{},"num_hidden_layers":{},"num_attention_heads":2,"max_position_embeddings":100000,
        "rope_theta":10000,"tie_word_embeddings":false}})",
                                             sizes.vocabulary, sizes.hidden, sizes.layers));
    for (const char* name : {"model.embed_tokens", "lm_head"}) add(name, {sizes.vocabulary, kWidth});
    add("model.norm", {kWidth});
    for (int layer = 0; layer < sizes.layers; ++layer) {
      const std::string at = fmt::format("model.layers.{}.", layer);
      for (const char* norm : {"input_layernorm", "post_attention_layernorm"}) add(at + norm, {kWidth});
      for (const char* part : {"q", "k", "v", "o"}) add(at + "self_attn." + part + "_proj", {kWidth, kWidth});
      for (const char* part : {"mlp.gate_proj", "mlp.up_proj"}) add(at + part, {sizes.hidden, kWidth});
      add(at + "mlp.down_proj", {kWidth, sizes.hidden});
    }
    write_tensors();
  }

  Checkpoint checkpoint() const { return Checkpoint(ModelFiles(folder_.path())); }
  std::int64_t bytes() const { return bytes_; }

 private:
  void add(const std::string& name, const std::vector<std::int64_t>& shape) {
    const std::int64_t begin = std::exchange(bytes_, bytes_ + 4 * shape[0] * (shape.size() == 2 ? shape[1] : 1));
    entries_.push_back(
        fmt::format(R"("{}.weight":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", name, shape, begin, bytes_));
  }

  // The numbers repeat after a prime count, so no two rows nearby are alike.
  void write_tensors() const {
    std::string header = fmt::format("{{{}}}", fmt::join(entries_, ","));
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const std::uint64_t size = header.size();
    std::ofstream file(folder_.path() / "model.safetensors", std::ios::binary);
    file.write(reinterpret_cast<const char*>(&size), sizeof size) << header;
    std::mt19937 random(1);
    std::vector<float> numbers(100'003);
    for (float& number : numbers) number = std::normal_distribution(0.0F, 0.3F)(random);
    for (std::int64_t left = bytes_; left > 0; left -= 4 * std::ssize(numbers)) {
      file.write(reinterpret_cast<const char*>(numbers.data()), std::min(left, 4 * std::ssize(numbers)));
    }
  }

  test::TemporaryFolder folder_;
  std::vector<std::string> entries_;
  std::int64_t bytes_ = 0;
};

class WholeModel : public Validated {
 protected:
  WholeModel() {
    set_log_sink([this](LogLevel /*level*/, std::string_view line) { log_.emplace_back(line); });
  }
  ~WholeModel() override { set_log_sink({}); }

  // It has the faults that `faults_` holds when it is opened.
  scoria::Device gpu(DeviceFaults faults) {
    faults_ = faults;
    const auto open_gpu = [this](const CacheShape& cache) {
      return open({.cache = cache, .precision = Precision::exact, .faults = faults_});
    };
    return {.open = open_gpu, .is_gpu = true, .int8_cache = false};
  }

  scoria::Device gpu_with_host(std::uint64_t memory) {
    scoria::Device device = gpu({});
    device.memory = memory;
    device.open_host = cpu().open;
    return device;
  }

  static scoria::Device cpu() {
    return select_device({.backend = EngineOptions::Backend::cpu, .precision = EngineOptions::Precision::exact});
  }

  // The --context that the error names.
  int context_that_fits(const NarrowModel& model, const scoria::Device& device, int context, const std::string& cause) {
    try {
      load_generator(model.checkpoint(), device, context);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::out_of_memory);
      std::cmatch found;
      if (std::regex_search(error.what(), found, std::regex(cause + R"(.* Use --context (\d+) or less)"))) {
        return std::stoi(found[1]);
      }
      ADD_FAILURE() << error.what();
    }
    return 0;
  }

  DeviceFaults faults_;
  std::vector<std::string> log_;
};

std::vector<TokenId> spread_tokens(int count, int vocabulary) {
  std::vector<TokenId> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = i * (vocabulary - 1) / (count - 1);
  return tokens;
}

std::vector<float> logits_of(Generator& generator, const std::vector<TokenId>& tokens) {
  std::vector<float> all;
  for (TokenPass pass(generator, tokens); !pass.done();) std::ranges::copy(pass.next_logits(), back_inserter(all));
  return all;
}

void expect_close(const std::vector<float>& got, const std::vector<float>& want) {
  ASSERT_EQ(got.size(), want.size());
  const float bound = 1e-5F * std::ranges::max(want);
  const auto differing = std::ranges::mismatch(got, want, [&](float a, float b) { return std::abs(a - b) <= bound; });
  EXPECT_TRUE(differing.in1 == got.end()) << *differing.in1 << " instead of " << *differing.in2;
}

// The embedding and the head take 1.2 MB each, and all weights 5.8 MB. The logits of 32 tokens would take 1.2 MB.
TEST_F(WholeModel, GivesTheSameLogitsWithinTightLimits) {
  constexpr int kVocabulary = 9001;
  const NarrowModel model({.vocabulary = kVocabulary, .hidden = 1100, .layers = 8});
  const std::vector<TokenId> tokens = spread_tokens(81, kVocabulary);
  const auto logits_on = [&](const scoria::Device& device) {
    Generator generator = load_generator(model.checkpoint(), device, 200, Logits::readable);
    return logits_of(generator, tokens);
  };
  const std::vector<float> want = logits_on(cpu());
  const std::vector<float> got =
      logits_on(gpu({.max_binding_bytes = 1 << 20, .max_allocation_bytes = 4 << 20, .max_workgroups = 64}));
  EXPECT_THAT(log_, testing::Contains(HasSubstr("chunks of 16 tokens")));
  ASSERT_EQ(got.size(), tokens.size() * kVocabulary);
  expect_close(got, want);
}

// A layer takes 3.1 MB, and the embedding and the head 2.6 MB each. Steps of 8 tokens keep the kernels few.
TEST_F(WholeModel, LeavesToTheCpuOrASecondDeviceJustWhatDoesNotFit) {
  constexpr int kVocabulary = 20'000;
  const NarrowModel model({.vocabulary = kVocabulary, .hidden = 8000, .layers = 6});
  const std::vector<TokenId> tokens = spread_tokens(17, kVocabulary);
  const Purpose purpose{.context = 200, .logits = Logits::readable, .options = {.step_tokens = 8}};
  const auto load = [&](const scoria::Device& device) {
    return load_generator(model.checkpoint(), device, purpose.context, purpose.logits, purpose.options);
  };
  Generator reference = load(cpu());
  const std::vector<float> want = logits_of(reference, tokens);
  const std::uint64_t whole = Fitter(gpu({}), purpose).fit(model.checkpoint()).shares.at(0).footprint.total();

  const auto expect_placed = [&](const scoria::Device& device, const Placement& placement) {
    const Footprint planned = Fitter(device, purpose).fit(model.checkpoint()).shares.at(0).footprint;
    Generator generator = load(device);
    EXPECT_TRUE(generator.runner().placement() == placement) << fmt::format("{}", fmt::join(log_, "\n"));
    expect_close(logits_of(generator, tokens), want);
    const Backend::MemoryUse taken = generator.runner().backend().memory_use();
    EXPECT_EQ(taken.weights, planned.weights);
    EXPECT_EQ(taken.cache, planned.cache);
    EXPECT_LE(taken.working, planned.working);
    EXPECT_LE(planned.total(), device.memory.value());
  };
  expect_placed(gpu_with_host(whole), {});
  expect_placed(gpu_with_host(whole - 1'000'000), {.host_embedding = true});
  expect_placed(gpu_with_host(whole - 7'000'000), {.host_layers = 2});
  EXPECT_THAT(log_, testing::Contains(HasSubstr("2 of 6 layers run on the CPU")));

  // The second device has no room for half of the layers.
  const std::uint64_t already_taken = gpu({}).open({})->memory_use().working;
  scoria::Device two = gpu_with_host(whole);
  const auto open_small = [&](const CacheShape& cache) {
    return open({.cache = cache,
                 .precision = Precision::exact,
                 .faults = {.memory_bytes = whole - 14'000'000 + already_taken}});
  };
  two.further.push_back({.open = open_small});
  expect_placed(two, {.cuts = {4}});
}

// A position takes 10 kB of cache.
TEST_F(WholeModel, NamesAContextThatFitsItsMemory) {
  const NarrowModel model({.layers = 40});
  const scoria::Device device = gpu({.memory_bytes = 128'000'000});
  const int context = context_that_fits(model, device, 8000, R"(has 12\d MB free, but the model needs 18\d MB: )");
  ASSERT_GT(context, 1000);
  EXPECT_NO_THROW(load_generator(model.checkpoint(), device, context));
  EXPECT_THROW(load_generator(model.checkpoint(), device, context * 5 / 4), Error);
}

TEST_F(WholeModel, NamesAContextWhoseKeysFitOneBuffer) {
  const NarrowModel model({});
  const scoria::Device device = gpu({.max_binding_bytes = 128 * 1024});
  EXPECT_EQ(context_that_fits(model, device, 1100, "buffers of at most 131 kB"), 1024);
  EXPECT_NO_THROW(load_generator(model.checkpoint(), device, 1024));
}

TEST_F(WholeModel, SaysSoIfNoContextFits) {
  const NarrowModel model({.vocabulary = 100'000});
  EXPECT_TRUE(fails_with(ErrorKind::out_of_memory, {"25.7 MB of weights", "No context fits"},
                         [&] { load_generator(model.checkpoint(), gpu({.memory_bytes = 120'000'000}), 200); }));
}

// A chunk of 2,048 tokens takes 16 MB for its hidden values.
TEST_F(WholeModel, TakesTheMemoryOfPrefillAtLoadAndNoneForMorePrograms) {
  const NarrowModel model({.hidden = 2000});
  Generator generator = load_generator(model.checkpoint(), gpu({}), 2048);
  const Backend::MemoryUse at_load = generator.runner().memory_use();
  EXPECT_GT(at_load.working, 16'000'000);
  for (const int prompt : {200, 2}) generator.complete({.prompt = spread_tokens(prompt, 300), .max_tokens = 2});
  EXPECT_EQ(generator.runner().memory_use().working, at_load.working);
  EXPECT_EQ(generator.runner().memory_use().weights, at_load.weights);
}

TEST_F(WholeModel, FailsTheRunningRequestWhenTheDeviceIsLostAndServesTheNext) {
  const NarrowModel model({});
  const Request request{.prompt = {7}, .max_tokens = 20};
  const std::vector<TokenId> want = load_generator(model.checkpoint(), cpu(), 200).complete(request);
  Generator generator = load_generator(model.checkpoint(), gpu({.lost_at_submission = 10}), 200);
  EXPECT_TRUE(generator.healthy());
  EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] { generator.complete(request); }));
  EXPECT_FALSE(generator.healthy());

  faults_.lost_at_submission = 1;  // while the weights load again
  EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] { generator.complete(request); }));
  EXPECT_FALSE(generator.healthy());

  faults_ = {};
  EXPECT_EQ(generator.complete(request), want);
  EXPECT_TRUE(generator.healthy());
}

TEST_F(WholeModel, NoticesALossOfTheDeviceOutsideTheTokenLoop) {
  constexpr int kLostAt = 10;
  const NarrowModel model({});
  const std::vector<TokenId> tokens{7};
  const std::vector<std::function<void(Runner&, const Step&)>> uses{
      [](Runner& runner, const Step& /*step*/) { runner.read_logits(); },
      [](Runner& runner, const Step& step) { runner.profile(step); }};
  for (const auto& use : uses) {
    Generator generator =
        load_generator(model.checkpoint(), gpu({.lost_at_submission = kLostAt}), 200, Logits::readable);
    const FixedSequence sequence(generator.layout(), 0, tokens);
    const Step step{.spans = {sequence.span(0, 1)}, .outputs = {Output{}}};
    generator.runner().submit(step);
    EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] {
      for (int i = 0; i < kLostAt; ++i) use(generator.runner(), step);
    }));
    EXPECT_FALSE(generator.healthy());
  }
}

// The first reply runs ahead of the host, and the window's pages are reused. Chunks of 8 keep the kernels few.
TEST_F(WholeModel, RepliesToASecondTurnAsAColdRunDoes) {
  constexpr int kCommon = 192;
  using Options = test::TinyModel::Options;
  for (const Options& options : {Options{.type = "qwen3_5_text"}, Options{.type = "mistral", .window = 40}}) {
    const test::TinyModel model(options);
    const auto load = [&](const scoria::Device& device) {
      return load_generator(model.checkpoint(), device, kShortDepth, Logits::readable, {.step_tokens = 8});
    };
    Generator generator = load(gpu({}));
    Request turn{.prompt = spread_tokens(kCommon + kSnapshotMargin, 256), .max_tokens = 12};
    generator.complete(turn);
    turn.prompt.resize(kCommon);
    std::ranges::copy(spread_tokens(16, 100), back_inserter(turn.prompt));
    SCOPED_TRACE(options.type);
    Generator cold = load(cpu());
    EXPECT_EQ(test::complete_from_cache(generator, turn, kCommon), cold.complete(turn));
    EXPECT_THAT(generator.runner().read_logits(),
                testing::Pointwise(testing::FloatNear(1e-4F), cold.runner().read_logits()));
  }
}

TEST_F(WholeModel, IsHeldOnceWhereTheGpuSharesTheHostsMemory) {
  if (device().kind != DeviceInfo::Kind::software) GTEST_SKIP() << "a GPU's memory does not count as the process's";
  if (!test::memory_figure("VmRSS")) GTEST_SKIP() << test::kNoMemoryFigures;
  const NarrowModel model({.vocabulary = 600'000});
  const auto open_gpu = [](const CacheShape& cache) { return make_backend({.cache = cache}); };
  load_generator(NarrowModel({}).checkpoint(), {.open = open_gpu}, 200);  // the driver's own code, and its compiler's
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) GTEST_SKIP() << "the peak cannot be reset";
  const std::int64_t before = test::memory_figure("VmRSS").value();
  const Generator generator = load_generator(model.checkpoint(), {.open = open_gpu}, 200);
  const auto copies = [&](const char* figure) {
    return 1.0 * (test::memory_figure(figure).value() - before) / model.bytes();
  };
  EXPECT_GT(copies("VmRSS"), 0.9);
  EXPECT_LT(copies("VmRSS"), 1.1);
  EXPECT_LT(copies("VmHWM"), 1.3);  // the pages of two batches are 0.22
}

}  // namespace
}  // namespace scoria::vulkan

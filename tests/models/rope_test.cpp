// A head of 8 at the usual base has the frequencies 1, 0.1, 0.01 and 0.001.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "formats/rope_config.hpp"
#include "models/sample_models.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

RopeConfig rope_of(const Checkpoint& checkpoint, RopeKind kind = RopeKind::shared) {
  return read_rope(checkpoint.settings(), checkpoint.weights(), kind, 8);
}

RopeConfig from_json(std::string_view changes, RopeKind kind = RopeKind::shared) {
  return rope_of(open_folder(with(llama_config(), changes), llama_safetensors()), kind);
}

RopeConfig from_gguf(std::string_view changes, const SampleTensors& more = {}) {
  return rope_of(open_gguf(metadata_of("llama", changes), plus(llama_gguf_tensors(), more)));
}

void expect_frequencies(const RopeConfig& rope, const std::vector<double>& expected) {
  ASSERT_EQ(rope.frequencies.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(rope.frequencies[i], expected[i], 1e-14 * expected[i]) << "pair " << i;
  }
}

TEST(Rope, EveryLayoutGivesTheBase) {
  const std::vector<double> expected{1, 0.2, 0.04, 0.008};
  for (const char* layout : {
           R"({"rope_theta": 625})",
           R"({"rope_theta": 625.0, "rope_scaling": null})",
           R"({"rope_theta": 625, "rope_parameters": {"rope_type": "default"}})",
           R"({"rope_parameters": {"rope_type": "default", "rope_theta": 625}})",
           R"({"rope_theta": 10000, "rope_scaling": {}, "rope_parameters": {"rope_theta": 625}})",
       }) {
    SCOPED_TRACE(layout);
    expect_frequencies(from_json(layout), expected);
    const Json nested{{"model_type", "llava"}, {"hidden_size", 99}, {"text_config", with(llama_config(), layout)}};
    expect_frequencies(rope_of(open_folder(nested, llama_safetensors())), expected);
  }
  expect_frequencies(from_gguf(R"({"rope.freq_base": 625.0})"), expected);
}

TEST(Rope, EveryLayoutGivesLinearScaling) {
  for (const RopeConfig& rope : {
           from_json(R"({"rope_scaling": {"type": "linear", "factor": 4}})"),
           from_json(R"({"rope_scaling": {"rope_type": "linear", "factor": 4.0}})"),
           from_json(R"({"rope_parameters": {"rope_type": "linear", "factor": 4, "rope_theta": 10000}})"),
           from_gguf(R"({"rope.scaling.type": "linear", "rope.scaling.factor": 4.0})"),
           from_gguf(R"({"rope.scale_linear": 4.0})"),
       }) {
    expect_frequencies(rope, {0.25, 0.025, 0.0025, 0.00025});
  }
  expect_frequencies(from_gguf(R"({"rope.scaling.type": "none", "rope.scaling.factor": 4.0})"), {1, 0.1, 0.01, 0.001});
}

// The wavelengths are 6, 63, 628 and 6283 positions: two under 1024 / 4, one between, and one over 1024 / 1.
TEST(Rope, Llama3ScalesByWavelength) {
  const RopeConfig rope = from_json(R"({"rope_scaling": {"rope_type": "llama3", "factor": 8,
      "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 1024}})");
  const double smooth = (1024 / (200 * std::numbers::pi) - 1) / 3;
  expect_frequencies(rope, {1, 0.1, (1 - smooth) * 0.01 / 8 + smooth * 0.01, 0.001 / 8});
}

// Within 1024 positions, 32 turns fall at pair 0.7 and one turn at pair 2.2, so the blend runs from 0 to 3.
TEST(Rope, YarnScalesByPair) {
  for (const RopeConfig& rope : {
           from_json(R"({"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 1024}})"),
           from_gguf(R"({"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0,
                         "rope.scaling.original_context_length": 1024})"),
       }) {
    expect_frequencies(rope, {1, 0.075, 0.005, 0.00025});
    EXPECT_DOUBLE_EQ(rope.magnitude, 1 + 0.1 * std::log(4));
  }
}

TEST(Rope, Gemma3ScalesOnlyItsGlobalLayers) {
  for (const char* layout : {
           R"({"model_type": "gemma3_text", "rope_theta": 10000, "rope_local_base_freq": 625,
               "rope_scaling": {"rope_type": "linear", "factor": 2}})",
           R"({"model_type": "gemma3_text", "rope_parameters": {"sliding_attention": {"rope_theta": 625},
               "full_attention": {"rope_type": "linear", "factor": 2, "rope_theta": 10000}}})",
       }) {
    expect_frequencies(from_json(layout, RopeKind::global), {0.5, 0.05, 0.005, 0.0005});
    expect_frequencies(from_json(layout, RopeKind::local), {1, 0.2, 0.04, 0.008});
  }
}

TEST(Rope, PartialShrinksTheHeadAndProportionalKeepsIt) {
  expect_frequencies(from_json(R"({"model_type": "phi3", "partial_rotary_factor": 0.5})"), {1, 0.01});
  expect_frequencies(from_gguf(R"({"rope.dimension_count": 4})"), {1, 0.01});
  expect_frequencies(from_json(R"({"rope_parameters": {"rope_type": "proportional", "partial_rotary_factor": 0.5}})"),
                     {1, 0.1, 0, 0});
}

TEST(Rope, GgufRopeFreqsDivide) {
  expect_frequencies(from_gguf("{}", {{"rope_freqs.weight", {{4}, 4}}}), {1.0 / 4, 0.1 / 5, 0.01 / 6, 0.001 / 7});
  expect_frequencies(from_gguf("{}", {{"rope_freqs.weight", {{4}, 1e30F}}}), {0, 0, 0, 0});
  for (const SampleTensor& wrong : {SampleTensor{{3}, 4}, SampleTensor{{4}, 0}}) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"rope_freqs.weight"},
                           [&] { from_gguf("{}", {{"rope_freqs.weight", wrong}}); }));
  }
}

TEST(Rope, LongRowsFollowTheShortOnesOnlyIfTheContextNeedsThem) {
  const Json config = with(llama_config(), R"({"original_max_position_embeddings": 16, "rope_scaling":
      {"type": "su", "short_factor": [2, 2, 2, 2], "long_factor": [5, 5, 5, 5]}})");
  const double magnitude = std::sqrt(1 + std::log(64 / 16) / std::log(16));
  const auto table_of = [](const Model& model) { return qkv_of(model).at(0).rope.value().table; };

  const Model within = load_folder(config, llama_safetensors(), 16);
  EXPECT_EQ(within.long_rope_after(), 0);
  EXPECT_EQ(table_of(within).rows, 16);

  const Model beyond = load_folder(config, llama_safetensors(), 17);
  EXPECT_EQ(beyond.long_rope_after(), 16);
  ASSERT_EQ(table_of(beyond).rows, 16 + 17);
  EXPECT_NEAR(table_of(beyond).slice_rows(15, 1).decode()[1], magnitude * std::sin(15.0 / 2), 1e-7);
  EXPECT_NEAR(table_of(beyond).slice_rows(16 + 3, 1).decode()[1], magnitude * std::sin(3.0 / 5), 1e-7);
}

}  // namespace
}  // namespace scoria::test

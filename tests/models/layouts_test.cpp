// Tensors that files store in several ways, or hold without need.
#include <gtest/gtest.h>

#include "models/sample_models.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

constexpr std::string_view kTwoExperts = R"({"expert_count": 2, "expert_used_count": 1})";

SampleTensors mixtral_with(const SampleTensors& experts) {
  const SampleTensors rest = without(llama_gguf_tensors(), {"ffn_gate", "ffn_up", "ffn_down"});
  return plus(plus(rest, {{"blk.0.ffn_gate_inp.weight", {{2, 16}}}}), experts);
}

// Each matrix of an expert has 12 * 16 = 192 values.
SampleTensors stacked_experts() {
  return mixtral_with({{"blk.0.ffn_gate_exps.weight", {{2, 12, 16}, 1000 - 192}},
                       {"blk.0.ffn_up_exps.weight", {{2, 12, 16}, 1192 - 192}},
                       {"blk.0.ffn_down_exps.weight", {{2, 16, 12}, 2000 - 192}}});
}

SampleTensors fused_experts() {
  return mixtral_with({{"blk.0.ffn_gate_up_exps.weight", {{2, 24, 16}, 1000 - 2 * 192}},
                       {"blk.0.ffn_down_exps.weight", {{2, 16, 12}, 2000 - 192}}});
}

SampleTensors separate_experts() {
  return mixtral_with({{"blk.0.ffn_gate.0.weight", {{12, 16}}},
                       {"blk.0.ffn_up.0.weight", {{12, 16}}},
                       {"blk.0.ffn_down.0.weight", {{16, 12}}},
                       {"blk.0.ffn_gate.1.weight", {{12, 16}, 1000}},
                       {"blk.0.ffn_up.1.weight", {{12, 16}, 1192}},
                       {"blk.0.ffn_down.1.weight", {{16, 12}, 2000}}});
}

TEST(Experts, AreViewsOfEveryLayout) {
  for (const SampleTensors& tensors : {stacked_experts(), fused_experts(), separate_experts()}) {
    const Model model = load_gguf(metadata_of("llama", kTwoExperts), tensors);
    const Plan plan = fused_layer(model);
    const Expert& second = plan.find<op::Experts>()->mixture->experts.at(1);
    EXPECT_EQ(second.gate.decode().front(), 1000);
    EXPECT_EQ(second.up.decode().front(), 1192);
    EXPECT_EQ(second.down.decode().front(), 2000);
    EXPECT_EQ(second.up.owner, qkv_of(model).at(0).weight.owner);  // the mapped file
  }
}

TEST(Experts, AgreeWithTheSettings) {
  const auto refused = [](std::string_view changes, const SampleTensors& tensors, std::string_view phrase) {
    return fails_with(ErrorKind::bad_file, {phrase}, [&] { load_gguf(metadata_of("llama", changes), tensors); });
  };
  EXPECT_TRUE(refused(R"({"expert_count": 2, "expert_used_count": 3})", stacked_experts(), "from 1 to 2"));
  EXPECT_TRUE(refused(R"({"expert_count": 2})", stacked_experts(), "expert_used_count"));
  EXPECT_TRUE(refused(R"({"expert_count": 100000})", stacked_experts(), "expert_count"));
  EXPECT_TRUE(refused(kTwoExperts, without(separate_experts(), {"ffn_up.1"}), "ffn_up.1.weight"));
  EXPECT_TRUE(refused(kTwoExperts, plus(fused_experts(), {{"blk.0.ffn_down_exps.weight", {{3, 16, 12}}}}), "48 rows"));
}

TEST(FusedQkv, MayReplaceThreeMatrices) {
  const SampleTensors tensors =
      plus(without(llama_gguf_tensors(), {"attn_q", "attn_k", "attn_v"}), {{"blk.0.attn_qkv.weight", {{32, 16}}}});
  const std::vector<op::Projection> qkv = qkv_of(load_gguf(llama_metadata(), tensors));
  EXPECT_EQ(qkv.at(1).weight.decode().front(), 16 * 16);
  EXPECT_EQ(qkv.at(2).weight.decode().front(), 24 * 16);
}

// One layer of attention.
SampleTensors qwen35_tensors() {
  return plus(without(llama_gguf_tensors(), {"ffn_norm"}), {{"blk.0.attn_q.weight", {{32, 16}}},
                                                            {"blk.0.attn_q_norm.weight", {{8}}},
                                                            {"blk.0.attn_k_norm.weight", {{8}}},
                                                            {"blk.0.post_attention_norm.weight", {{16}}}});
}

TEST(Qwen35, SortsQueriesFromGatesOnce) {
  const Model model = load_gguf(metadata_of("qwen35", R"({"full_attention_interval": 1})"), qwen35_tensors());
  const Weight queries = qkv_of(model).at(0).weight;
  EXPECT_EQ(queries.slice_rows(8, 1).decode().front(), 16 * 16);
  EXPECT_EQ(queries.data, qkv_of(model, 0, 64).at(0).weight.data);
}

TEST(Qwen35, LeavesOutItsDraftLayers) {
  const Json metadata = metadata_of(
      "qwen35", R"({"block_count": 2, "nextn_predict_layers": 1, "attention.recurrent_layers": [false, false]})");
  const SampleTensors tensors = plus(qwen35_tensors(), {{"blk.1.nextn.eh_proj.weight", {{16, 32}}}});
  EXPECT_EQ(load_gguf(metadata, tensors).config().layers, 1);
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"blk.10.attn_norm.weight"},
                         [&] { load_gguf(metadata, plus(tensors, {{"blk.10.attn_norm.weight", {{16}}}})); }));
}

// Two layers with the same tensors, of which the second borrows the first's cache.
Model gemma4_with(std::string_view pattern) {
  SampleTensors tensors = plus(llama_gguf_tensors(), {{"blk.0.attn_q_norm.weight", {{8}}},
                                                      {"blk.0.attn_k_norm.weight", {{8}}},
                                                      {"blk.0.post_attention_norm.weight", {{16}}},
                                                      {"blk.0.post_ffw_norm.weight", {{16}}}});
  for (const auto& [name, tensor] : SampleTensors(tensors)) {
    if (name.starts_with("blk.0")) tensors["blk.1" + name.substr(5)] = tensor;
  }
  Json metadata = metadata_of("gemma4", R"({"block_count": 2, "attention.shared_kv_layers": 1,
                                            "attention.key_length_swa": 8, "attention.sliding_window": 4})");
  metadata["gemma4.attention.sliding_window_pattern"] = Json::parse(pattern);
  return load_gguf(metadata, tensors);
}

TEST(Gemma4, BorrowsOnlyACacheOfTheSameKind) {
  EXPECT_FALSE(gemma4_with("[true, true]").cache_needs().whole);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"layer 1 has no earlier layer"}, [] { gemma4_with("[true, false]"); }));
}

TEST(Qwen2, NeedsItsBiases) {
  EXPECT_TRUE(
      fails_with(ErrorKind::bad_file, {"attn_q.bias"}, [] { load_gguf(metadata_of("qwen2"), llama_gguf_tensors()); }));
}

}  // namespace
}  // namespace scoria::test

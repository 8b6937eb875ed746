#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace scoria {

// Where and how a model runs.
struct EngineOptions {
  enum class Backend {
    automatic,  // a discrete GPU, then an integrated one, then the CPU
    cpu,
    vulkan,  // a software driver too, if that is all there is
  };
  enum class Precision {
    fast,   // may use int8 and f16 operands
    exact,  // f32 throughout
  };
  enum class CacheType {
    f16,
    q8,  // int8, in about half the memory
  };
  enum class Speculation {
    none,
    ngram,  // repeats what followed the latest tokens earlier in the context
    mtp,    // asks the model's own multi-token head
  };
  enum class Pooling {
    of_model,  // as its files state
    mean,
    cls,  // the first token's vector
    last,
  };

  Backend backend = Backend::automatic;
  std::optional<int> device;        // a number from `scoria devices`; implies Vulkan
  std::optional<std::string> tier;  // a set of GPU kernels from `scoria devices`; implies Vulkan
  Precision precision = Precision::fast;
  std::optional<int> context;  // tokens of prompt and reply together; by default the model's, up to 8192
  std::optional<int> threads;  // by default one per physical core

  std::optional<std::string> chat_template;  // Jinja source that takes the place of the model's

  bool deterministic = false;   // the same logits whatever else runs or is cached, so that a reply can be replayed
  bool constant_time = false;   // the time to choose a token depends neither on the logits nor on the draw
  bool require_signed = false;  // refuses a model that no trusted publisher has signed
  bool audit = false;           // every reply leaves a signed record in the audit log

  // How the model is made to fit. What is left empty is chosen for it, and what is set is never changed.
  std::optional<std::uint64_t> memory;  // the bytes that it may take on each device; by default what is free there
  std::optional<CacheType> cache_type;  // of keys and values, with Precision::fast
  std::optional<std::string> quant;     // "auto", "none", a recipe such as "q4_k_m", or the path of a recipe file
  std::vector<int> further_devices;     // the layers are split over `device` and these

  std::optional<int> prune;                 // keeps only this many tokens of the vocabulary
  std::optional<std::string> prune_sample;  // text whose tokens are kept first

  // With `deterministic` on a GPU, every reply runs on the kernels that suit this many: 1, 16, 32 or 64.
  int deterministic_batch = 1;

  // Where guesses come from, several of which one step can confirm. By default from n-grams, and with `constant_time`
  // from nowhere.
  std::optional<Speculation> speculate;
  std::optional<std::string> draft;  // in place of `speculate`: the path of a smaller model with the same tokenizer

  int parallel = 1;              // replies that run together, up to 64; the cache has a whole context for each
  std::optional<Pooling> embed;  // loads the model for Engine::embed() too, or for that alone if it is made for it
};

// How tokens are drawn. What is left empty comes from the model.
struct SamplingOptions {
  std::optional<float> temperature;     // 0 always takes the likeliest token
  std::optional<int> top_k;             // 0 is off
  std::optional<float> top_p;           // 1 is off
  std::optional<float> min_p;           // 0 is off
  std::optional<float> repeat_penalty;  // 1 is off
  std::optional<int> penalty_length;    // how many of the latest tokens are penalized, up to 4096
  std::optional<std::uint64_t> seed;    // by default a new one from the operating system
};

struct ReplyOptions {
  SamplingOptions sampling;
  std::optional<int> max_tokens;  // by default all the room left in the context
  bool ignore_eos = false;        // goes on past the tokens that end a reply
  // Lets text such as <|im_end|> in a chat message become a control token. Only for messages that you trust.
  bool allow_control_tokens = false;

  // These two concern chat(), and only a model that reasons before it answers.
  std::optional<bool> think;        // whether it should; by default its chat template decides
  bool separate_reasoning = false;  // gives the reasoning as ReasoningEvents, and only the answer as TextEvents
};

}  // namespace scoria

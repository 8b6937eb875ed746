#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <vector>

#include "api/dispatcher.hpp"
#include "api/embedding_queue.hpp"
#include "api/model_source.hpp"
#include "api/model_text.hpp"
#include "api/submission.hpp"
#include "engine/load.hpp"
#include "text/grammar/matcher.hpp"

namespace scoria {

struct ServiceOptions {
  EngineOptions engine;
  // Those two that are left empty shrink until the model fits its device.
  std::optional<int> parallel;  // replies that run together
  std::optional<int> contexts;  // the size of the cache that they share
  bool may_shrink = true;       // for want of free memory; or else it fails
  int queue = 512;              // replies that may wait besides
  bool prefix_cache = true;
  std::optional<Pooling> pooling;      // as in Checkpoint
  std::optional<Placement> placement;  // by default the plan chooses
  std::optional<std::string> recipe;   // as in SourceOptions
  bool may_embed = true;               // likewise
  bool may_steer = true;               // tasks may have a Steering or a grammar, for which logits must be readable
  bool needs_root = true;              // or else the files are hashed only for a record or a signature
  std::optional<int> lead;             // as in Dispatcher
};

// One reply that is wanted.
struct Task {
  std::vector<TokenId> prompt;
  ReplyOptions options;  // max_tokens may be 0 here, which only computes the prompt
  Reading reading;
  Steering steering;
  std::optional<Grammar> grammar;
  bool scores_prompt = false;  // needs Steering::top_logprobs
  bool reuses_prefix = true;
  std::string cache_salt;    // as in Request
  bool needs_reply = false;  // refuses a max_tokens of 0
};

struct Embedded {
  std::vector<Embedding> embeddings;
  std::string record_id;  // empty without an audit log
};

// A model that answers many threads at once. It generates, embeds, or does both.
class Service {
 public:
  Service(const std::filesystem::path& model, const ServiceOptions& options);

  // The same in two parts, for a device that is chosen meanwhile. It is awaited once the tokenizer and template are
  // ready.
  static ModelSource source_of(const std::filesystem::path& model, const ServiceOptions& options);
  Service(ModelSource& source, const std::shared_future<Device>& device, const ServiceOptions& options);

  const ModelText& text() const { return text_; }
  const std::string& root() const { return root_; }  // in hex, with needs_root
  Json engine() const;                               // as records have it; call it before any work
  int context() const { return loaded_.context; }
  int vocabulary() const { return checkpoint_.token_ids(); }
  int width() const { return checkpoint_.config().width; }
  const std::string& device() const { return loaded_.device; }
  int parallel() const { return loaded_.parallel; }
  int cache_tokens() const { return loaded_.contexts * context(); }
  int capacity() const { return parallel() + options_.queue; }  // in replies; as many calls of embed() besides

  bool generates() const { return loaded_.generator.has_value(); }
  bool embeds() const { return loaded_.embedder.has_value(); }
  // These throw an error that says what the model is for instead.
  void check_generates() const;
  void check_embeds() const;

  bool uses_gpu() const { return uses_gpu_; }
  std::uint64_t host_bytes() const { return loaded_.host_bytes; }  // of what runs on the CPU

  // Throws unless the prompt leaves room for a reply. submit() checks that too, after the work of making its tasks.
  void check_prompt(std::span<const TokenId> prompt) const;

  // Starts all of the tasks or none. Throws for one that cannot run, and returns null if the queue is too full. Each
  // reply ends with a ReplySummary, unless the submission throws.
  std::unique_ptr<Submission> submit(std::vector<Task> tasks, const std::optional<RequestSource>& source = {});

  // Throws unless the model can embed it whole.
  void check_input(std::span<const TokenId> input) const;

  // Waits for a vector for each input: its first `dimensions` numbers, from 1 to width(), normalized if the model's
  // are. Gives nothing if the queue is full, or once `is_abandoned` says so.
  std::optional<Embedded> embed(EmbeddingQueue::Inputs inputs, int dimensions,
                                const std::function<bool()>& is_abandoned,
                                const std::optional<RequestSource>& source = {});

  Dispatcher::Status status() const;
  bool is_stale() const;  // as in Generator

 private:
  struct Loaded {
    std::optional<Embedder> embedder;
    std::optional<Generator> generator;
    std::string device;
    int context = 0;
    int parallel = 0;
    int contexts = 0;
    std::uint64_t host_bytes = 0;
  };

  Service(ModelSource source, const ServiceOptions& options);
  const Runner& runner() const { return loaded_.generator ? loaded_.generator->runner() : loaded_.embedder->runner(); }
  void finish_embeddings(std::vector<Embedding>& embeddings, int dimensions) const;
  Loaded load(ModelSource& source, const Device& chosen);
  Request make_request(Task& task);
  MaskSource masks_for(const Grammar& grammar, TextPosition position);

  ServiceOptions options_;
  Checkpoint checkpoint_;  // as loaded
  ModelText text_;
  Loaded loaded_;
  bool uses_gpu_ = false;
  std::string root_;
  std::optional<Auditor> auditor_;
  std::once_flag indexing_;
  std::shared_ptr<const TokenIndex> token_index_;  // made for the first grammar
  std::optional<Dispatcher> dispatcher_;
  std::optional<EmbeddingQueue> embedding_queue_;
};

}  // namespace scoria

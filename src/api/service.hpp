#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <vector>

#include "api/dispatcher.hpp"
#include "api/model_text.hpp"
#include "engine/devices.hpp"
#include "text/grammar/matcher.hpp"

namespace scoria {

struct ServiceOptions {
  EngineOptions engine;
  // Those two that are left empty shrink until the model fits its device.
  std::optional<int> parallel;  // replies that run together
  std::optional<int> contexts;  // the size of the cache that they share
  bool may_shrink = true;       // or else it fails, and the chunks of prompts keep their size too
  int queue = 512;              // replies that may wait besides
  bool prefix_cache = true;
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
};

// A model that answers many threads at once.
class Service {
 public:
  Service(const std::filesystem::path& model, const ServiceOptions& options);

  const ModelText& text() const { return text_; }
  int context() const { return loaded_.generator.layout().context; }
  int vocabulary() const { return loaded_.generator.runner().model().config().vocab_size; }
  const std::string& device() const { return loaded_.device; }
  int parallel() const { return loaded_.parallel; }
  int cache_tokens() const { return loaded_.contexts * context(); }
  int capacity() const { return parallel() + options_.queue; }  // in replies

  std::uint64_t host_bytes() const { return loaded_.host_bytes; }  // of weights and cache, if it runs on the CPU

  // Throws unless the prompt leaves room for a reply. submit() checks that too, after the work of making its tasks.
  void check_prompt(std::span<const TokenId> prompt) const;

  // Starts all of the tasks or none. Throws for one that cannot run, and returns null if the queue is too full. Each
  // reply ends with a FinishEvent, unless the mailbox has been abandoned or throws.
  std::shared_ptr<Mailbox> submit(std::vector<Task> tasks);

  Dispatcher::Status status() const { return dispatcher_.status(); }

 private:
  struct Loaded {
    Generator generator;
    std::string device;
    int parallel;
    int contexts;
    std::uint64_t host_bytes;
  };

  Service(const ModelFiles& files, const std::shared_future<Device>& device, const ServiceOptions& options);
  Loaded load(const ModelFiles& files, const Device& device) const;
  Request make_request(Task& task);
  MaskSource masks_for(const Grammar& grammar, TextPosition position);

  ServiceOptions options_;
  ModelText text_;
  Loaded loaded_;
  std::once_flag indexing_;
  std::shared_ptr<const TokenIndex> token_index_;  // made for the first grammar
  Dispatcher dispatcher_;
};

}  // namespace scoria

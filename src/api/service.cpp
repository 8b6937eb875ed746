#include "api/service.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "trust/record.hpp"

namespace scoria {
namespace {

constexpr int kDefaultParallel = 32;
constexpr int kDefaultContexts = 4;
constexpr int kMaxContexts = 1024;

}  // namespace

Service::Service(const std::filesystem::path& model, const ServiceOptions& options)
    : Service(ModelFiles(model), options) {}

Service::Service(const ModelFiles& files, const ServiceOptions& options)
    : Service(files, Checkpoint(files, options.pooling), options) {}

// The device starts and the files are hashed while the tokenizer is built.
Service::Service(const ModelFiles& files, const Checkpoint& checkpoint, const ServiceOptions& options)
    : Service(files, checkpoint, std::async([&] { return select_device_for(checkpoint, options.engine); }),
              trace_provenance(files, options.engine), options) {}

Service::Service(const ModelFiles& files, Checkpoint checkpoint, const std::shared_future<Device>& device,
                 std::future<Provenance> provenance, const ServiceOptions& options)
    : options_(options),
      checkpoint_(std::move(checkpoint)),
      text_(files, options.engine.chat_template),
      loaded_(load(device.get())) {
  const Provenance model = provenance.get();
  root_ = trust::to_hex(model.root);
  if (options.engine.audit) auditor_.emplace(model, runner(), options.engine);
  if (loaded_.generator) dispatcher_.emplace(*loaded_.generator);
  if (loaded_.embedder) embedding_queue_.emplace(*loaded_.embedder, capacity());
}

Json Service::engine() const {
  return describe_engine(runner(), options_.engine);
}

Service::Loaded Service::load(const Device& device) const {
  if (options_.parallel > kMaxStepOutputs) {
    fail(ErrorKind::invalid_argument,
         "At most {} replies run together, not {}. Lower --parallel; the others will wait.", kMaxStepOutputs,
         *options_.parallel);
  }
  if (options_.contexts > kMaxContexts) {
    fail(ErrorKind::invalid_argument, "The cache holds at most {} contexts, not {}. Lower --cache-contexts.",
         kMaxContexts, *options_.contexts);
  }
  LoadOptions wanted{.sequences = options_.parallel.value_or(kDefaultParallel),
                     .contexts = options_.contexts.value_or(kDefaultContexts),
                     .suppressed_tokens = text_.settings().suppressed_ids};
  if (!options_.may_shrink) wanted.step_tokens = device.is_gpu ? kGpuStepTokens : kCpuStepTokens;
  const auto halve = [&](int& count, const std::optional<int>& fixed) {
    return options_.may_shrink && !fixed && count > 1 && (count /= 2) > 0;
  };
  while (true) {
    try {
      return load_with(device, wanted);
    } catch (const Error& error) {
      const bool has_fewer_pages = halve(wanted.contexts, options_.contexts);
      const bool has_fewer_slots = halve(wanted.sequences, options_.parallel);
      if (error.kind() != ErrorKind::out_of_memory || !(has_fewer_pages || has_fewer_slots)) throw;
    }
  }
}

// A model that does both has a back end for each, so that neither waits for the other's steps.
Service::Loaded Service::load_with(const Device& device, const LoadOptions& wanted) const {
  const std::optional<int> context = options_.engine.context;
  Loaded loaded{.parallel = wanted.sequences, .contexts = checkpoint_.generates() ? wanted.contexts : 1};
  const auto note = [&](const Runner& runner) {
    loaded.device = describe_device(runner, device);
    const auto [weights, cache, working] = runner.memory_use();
    if (!device.confirmed().is_gpu) loaded.host_bytes += weights + cache + working;
    loaded.context = runner.model().context();
  };
  if (checkpoint_.embedding() || !checkpoint_.generates()) {
    note(loaded.embedder.emplace(load_embedder(checkpoint_, device, context, wanted.sequences)).runner());
  }
  if (checkpoint_.generates()) {
    note(loaded.generator.emplace(load_generator(checkpoint_, device, context, Logits::readable, wanted)).runner());
  }
  return loaded;
}

void Service::check_generates() const {
  if (!generates()) refuse_generation();
}

void Service::check_embeds() const {
  if (embeds()) return;
  fail(ErrorKind::unsupported,
       "This model generates text, and its files state no pooling. Use an embedding model, or serve this one with "
       "--pooling mean, cls or last.");
}

void Service::check_prompt(std::span<const TokenId> prompt) const {
  check_generates();
  check_prompt_length(prompt.size(), context(), checkpoint_.config());
}

std::unique_ptr<Submission> Service::submit(std::vector<Task> tasks, const std::optional<RequestSource>& source) {
  check_generates();
  if (std::ssize(tasks) > capacity()) {
    fail(ErrorKind::invalid_argument, "The request asks for {} replies, but at most {} can run and wait. Split it.",
         tasks.size(), capacity());
  }
  auto mailbox = std::make_shared<Mailbox>();
  std::vector<Dispatcher::Order> orders;
  orders.reserve(tasks.size());
  for (Task& task : tasks) {
    Request request = make_request(task);
    if (auditor_) task.reading.gives_tokens = true;
    ReplyDecoder decoder(text_.tokenizer(), request, std::move(task.reading));
    orders.push_back({std::move(request), std::move(decoder), mailbox, orders.size()});
  }

  std::vector<Recording> recordings;
  if (auditor_) {
    auditor_->make_room(orders.size());
    const std::string id = trust::make_record_id();
    for (const auto& order : orders) recordings.push_back(auditor_->begin(order.request, id, order.number, source));
  }
  if (dispatcher_->submit(std::move(orders), static_cast<std::size_t>(capacity()))) {
    return std::make_unique<Submission>(std::move(mailbox), std::move(recordings));
  }
  for (Recording& recording : recordings) recording.discard();
  return nullptr;
}

void Service::check_input(std::span<const TokenId> input) const {
  check_embeds();
  loaded_.embedder->check(input);
}

std::optional<Embedded> Service::embed(EmbeddingQueue::Inputs inputs, int dimensions,
                                       const std::function<bool()>& is_abandoned,
                                       const std::optional<RequestSource>& source) {
  if (inputs.empty()) return Embedded{};
  for (const std::vector<TokenId>& input : inputs) check_input(input);
  if (auditor_) auditor_->make_room(1);
  std::optional<Recording> recording = auditor_ ? std::optional(auditor_->begin(inputs, source)) : std::nullopt;
  try {
    std::optional<std::vector<Embedding>> embeddings = embedding_queue_->run(std::move(inputs), is_abandoned);
    if (!embeddings) {
      if (recording && !is_abandoned()) recording->discard();
      return std::nullopt;
    }
    finish_embeddings(*embeddings, dimensions);
    if (recording) recording->finish(*embeddings);
    return Embedded{*std::move(embeddings), recording ? recording->id() : ""};
  } catch (...) {
    if (recording) recording->note_failure();
    throw;
  }
}

void Service::finish_embeddings(std::vector<Embedding>& embeddings, int dimensions) const {
  for (Embedding& embedding : embeddings) {
    if (!std::ranges::all_of(embedding, [](float value) { return std::isfinite(value); })) {
      fail(ErrorKind::device,
           "The model computed an embedding that is not finite. Try --precision exact; if that fails too, its weights "
           "are damaged.");
    }
    embedding.resize(static_cast<std::size_t>(dimensions));
    if (checkpoint_.embedding()->normalizes) normalize_length(embedding);
  }
}

Dispatcher::Status Service::status() const {
  Dispatcher::Status status = dispatcher_ ? dispatcher_->status() : Dispatcher::Status{};
  if (!embedding_queue_) return status;
  const Occupancy jobs = embedding_queue_->occupancy();
  status.occupancy.running += jobs.running;
  status.occupancy.waiting += jobs.waiting;
  status.healthy = status.healthy && embedding_queue_->healthy();
  return status;
}

Request Service::make_request(Task& task) {
  Request request = text_.make_request(std::move(task.prompt), task.options);
  task.reading.is_prompt_only = request.max_tokens == 0;
  if (task.reading.is_prompt_only) request.max_tokens = 1;
  loaded_.generator->check(request);
  if (!options_.prefix_cache || !task.reuses_prefix) request.max_reused = 0;
  request.cache_salt = std::move(task.cache_salt);
  if (task.steering.is_neutral() && !task.grammar) return request;

  for (const TokenId token : text_.settings().suppressed_ids) {
    if (token >= 0 && token < vocabulary()) task.steering.logit_bias.emplace_back(token, kSuppressingBias);
  }
  MaskSource masks = task.grammar ? masks_for(*task.grammar, task.reading.position) : nullptr;
  request.host_sampler = std::make_shared<HostSampler>(request.sampling, std::move(task.steering), std::move(masks),
                                                       options_.engine.constant_time);
  request.scores_prompt = task.scores_prompt;
  return request;
}

MaskSource Service::masks_for(const Grammar& grammar, TextPosition position) {
  std::call_once(indexing_, [&] { token_index_ = std::make_shared<const TokenIndex>(text_.tokenizer()); });
  const auto matcher = std::make_shared<Matcher>(grammar, token_index_, text_.settings().eos_ids, position);
  return [matcher](std::optional<TokenId> previous) {
    if (previous) matcher->accept(*previous);
    return matcher->mask();
  };
}

}  // namespace scoria

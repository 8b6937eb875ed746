#include "api/service.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/speculation.hpp"
#include "base/error.hpp"
#include "engine/context.hpp"
#include "trust/record.hpp"

namespace scoria {
namespace {

constexpr int kDefaultParallel = 32;
constexpr int kDefaultContexts = 4;
constexpr int kMaxContexts = 1024;

LoadOptions load_options_of(const ServiceOptions& options) {
  if (options.parallel > kMaxStepOutputs) {
    fail(ErrorKind::invalid_argument,
         "At most {} replies run together, not {}. Lower --parallel; the others will wait.", kMaxStepOutputs,
         *options.parallel);
  }
  if (options.contexts > kMaxContexts) {
    fail(ErrorKind::invalid_argument, "The cache holds at most {} contexts, not {}. Lower --cache-contexts.",
         kMaxContexts, *options.contexts);
  }
  return {.sequences = {options.parallel.value_or(kDefaultParallel), options.parallel.has_value()},
          .contexts = {options.contexts.value_or(kDefaultContexts), options.contexts.has_value()},
          .concessions = options.may_shrink || options.engine.memory ? Concessions::cpu : Concessions::none,
          .has_its_memory = !options.may_shrink,
          .placement = options.placement};
}

}  // namespace

ModelSource Service::source_of(const std::filesystem::path& model, const ServiceOptions& options) {
  ModelSource source(model, options.engine,
                     {.is_traced = options.needs_root || options.engine.audit || options.engine.require_signed,
                      .may_embed = options.may_embed,
                      .pooling = options.pooling,
                      .recipe = options.recipe});
  if (!options.may_embed && !source.checkpoint().generates()) refuse_generation();
  return source;
}

Service::Service(const std::filesystem::path& model, const ServiceOptions& options)
    : Service(source_of(model, options), options) {}

// The device starts and the files are hashed while the tokenizer is built.
Service::Service(ModelSource source, const ServiceOptions& options)
    : Service(source, std::async(select_device_for, source.checkpoint(), options.engine), options) {}

Service::Service(ModelSource& source, const std::shared_future<Device>& device, const ServiceOptions& options)
    : options_(options),
      checkpoint_(source.checkpoint()),
      text_(source.files(), source.tokenizer(), options.engine.chat_template),
      loaded_(load(source, device.get())) {
  uses_gpu_ = runner().is_gpu();
  if (source.is_traced()) root_ = trust::to_hex(source.provenance().root);
  if (options.engine.audit) auditor_.emplace(source.provenance(), runner(), options.engine);
  if (loaded_.generator) dispatcher_.emplace(*loaded_.generator, options.lead);
  if (loaded_.embedder) embedding_queue_.emplace(*loaded_.embedder, capacity(), !options.lead);
}

Json Service::engine() const {
  return describe_engine(runner(), options_.engine);
}

// A model that does both has back ends for each, so that neither waits for the other's steps.
Service::Loaded Service::load(ModelSource& source, const Device& chosen) {
  LoadOptions wanted = load_options_of(options_);
  Loaded loaded{.parallel = wanted.sequences.value, .contexts = 1};
  Device device = chosen;
  const std::optional<int> asked = options_.engine.context;
  Purpose generating{asked, options_.may_steer ? Logits::readable : Logits::sampled_only, wanted};
  std::unique_ptr<Drafter> drafter = checkpoint_.generates() ? load_drafter(source, device, generating) : nullptr;
  checkpoint_ = source.weights_for(
      device, checkpoint_.generates() ? generating : embedding_purpose(checkpoint_, device, asked, wanted));
  const auto note = [&](const Runner& runner) {
    const Placement& placement = runner.placement();
    loaded.device = describe_device(runner, device);
    if (!device.confirmed().is_gpu || placement.uses_host()) {
      loaded.host_bytes += runner.backend(placement.uses_host() ? placement.devices() : 0).memory_use().total();
    }
    loaded.context = runner.model().context();
  };
  if (checkpoint_.embedding() || !checkpoint_.generates()) {
    const Embedder& embedder = loaded.embedder.emplace(load_embedder(checkpoint_, device, asked, wanted));
    note(embedder.runner());
    device.set_aside(embedder.runner().backend().memory_use().total());
  }
  if (checkpoint_.generates()) {
    generating.options.suppressed_tokens = text_.settings().suppressed_ids;
    generating.context = loaded.embedder ? loaded.context : asked;
    auto [fitted, sizes] = load_sized_generator(checkpoint_, device, generating);
    Generator& generator = loaded.generator.emplace(std::move(fitted));
    generator.speculate(std::move(drafter));
    note(generator.runner());
    loaded.parallel = sizes.sequences;
    loaded.contexts = sizes.contexts;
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
    return std::make_unique<Submission>(*dispatcher_, std::move(mailbox), std::move(recordings));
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

bool Service::is_stale() const {
  return loaded_.generator ? loaded_.generator->is_stale() : checkpoint_.files().has_changed();
}

Request Service::make_request(Task& task) {
  Request request = text_.make_request(std::move(task.prompt), task.options);
  task.reading.is_prompt_only = request.max_tokens == 0 && !task.needs_reply;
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

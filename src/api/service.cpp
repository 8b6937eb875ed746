#include "api/service.hpp"

#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/load.hpp"

namespace scoria {
namespace {

constexpr int kDefaultParallel = 32;
constexpr int kDefaultContexts = 4;
constexpr int kMaxContexts = 1024;

}  // namespace

Service::Service(const std::filesystem::path& model, const ServiceOptions& options)
    : Service(ModelFiles(model), std::async([&] { return select_device(options.engine); }), options) {}

Service::Service(const ModelFiles& files, const std::shared_future<Device>& device, const ServiceOptions& options)
    : options_(options),
      text_(files, options.engine.chat_template),
      loaded_(load(files, device.get())),
      dispatcher_(loaded_.generator) {}

Service::Loaded Service::load(const ModelFiles& files, const Device& device) const {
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
  for (const Checkpoint checkpoint(files);;) {
    try {
      Generator generator = load_generator(checkpoint, device, options_.engine.context, Logits::readable, wanted);
      std::string description = describe_device(generator, device);
      const auto [weights, cache, working] = generator.runner().memory_use();
      const std::uint64_t host_bytes = device.confirmed().is_gpu ? 0 : weights + cache + working;
      return {std::move(generator), std::move(description), wanted.sequences, wanted.contexts, host_bytes};
    } catch (const Error& error) {
      const bool has_fewer_pages = halve(wanted.contexts, options_.contexts);
      const bool has_fewer_slots = halve(wanted.sequences, options_.parallel);
      if (error.kind() != ErrorKind::out_of_memory || !(has_fewer_pages || has_fewer_slots)) throw;
    }
  }
}

void Service::check_prompt(std::span<const TokenId> prompt) const {
  check_prompt_length(prompt.size(), context(), loaded_.generator.runner().model().config());
}

std::shared_ptr<Mailbox> Service::submit(std::vector<Task> tasks) {
  if (std::ssize(tasks) > capacity()) {
    fail(ErrorKind::invalid_argument, "The request asks for {} replies, but at most {} can run and wait. Split it.",
         tasks.size(), capacity());
  }
  auto mailbox = std::make_shared<Mailbox>();
  std::vector<Dispatcher::Order> orders;
  orders.reserve(tasks.size());
  for (Task& task : tasks) {
    Request request = make_request(task);
    ReplyDecoder decoder(text_.tokenizer(), request, std::move(task.reading));
    orders.push_back({std::move(request), std::move(decoder), mailbox, orders.size()});
  }
  return dispatcher_.submit(std::move(orders), static_cast<std::size_t>(capacity())) ? mailbox : nullptr;
}

Request Service::make_request(Task& task) {
  Request request = text_.make_request(std::move(task.prompt), task.options);
  task.reading.is_prompt_only = request.max_tokens == 0;
  if (task.reading.is_prompt_only) request.max_tokens = 1;
  loaded_.generator.check(request);
  if (!options_.prefix_cache || !task.reuses_prefix) request.max_reused = 0;
  if (task.steering.is_neutral() && !task.grammar) return request;

  for (const TokenId token : text_.settings().suppressed_ids) {
    if (token >= 0 && token < vocabulary()) task.steering.logit_bias.emplace_back(token, kSuppressingBias);
  }
  MaskSource masks = task.grammar ? masks_for(*task.grammar, task.reading.position) : nullptr;
  request.host_sampler = std::make_shared<HostSampler>(request.sampling, std::move(task.steering), std::move(masks));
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

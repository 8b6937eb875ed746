#include <limits>
#include <scoria/engine.hpp>
#include <utility>

#include "api/engine_access.hpp"
#include "api/reply_stream.hpp"
#include "base/error.hpp"
#include "engine/context.hpp"

namespace scoria {

struct detail::EngineState : Service {
  using Service::Service;
};

namespace {

// With one step to spare, the model need not wait while its reader wakes.
constexpr int kLead = 1;

std::optional<Pooling> pooling_of(std::optional<EngineOptions::Pooling> chosen) {
  if (chosen == EngineOptions::Pooling::mean) return Pooling::mean;
  if (chosen == EngineOptions::Pooling::cls) return Pooling::cls;
  if (chosen == EngineOptions::Pooling::last) return Pooling::last;
  return std::nullopt;
}

ServiceOptions service_options(const EngineOptions& options, int lead) {
  if (options.parallel < 1 || options.parallel > kMaxStepOutputs) {
    fail(ErrorKind::invalid_argument,
         "`parallel` must be from 1 to {}, not {}. More replies than that wait their turn.", kMaxStepOutputs,
         options.parallel);
  }
  return {.engine = options,
          .parallel = options.parallel,
          .contexts = options.parallel,
          .queue = std::numeric_limits<int>::max() - options.parallel,
          .pooling = pooling_of(options.embed),
          .may_embed = options.embed.has_value(),
          .may_steer = false,
          .needs_root = false,
          .lead = lead};
}

std::shared_ptr<detail::EngineState> load_on(const std::shared_future<Device>& device,
                                             const std::filesystem::path& model, const ServiceOptions& options) {
  ModelSource source = Service::source_of(model, options);
  return std::make_shared<detail::EngineState>(source, device, options);
}

std::shared_ptr<detail::EngineState> load(const std::filesystem::path& model, const EngineOptions& options) {
  const ServiceOptions service = service_options(options, kLead);
  if (options.embed) return std::make_shared<detail::EngineState>(model, service);  // its device depends on the model
  // Starting a GPU's driver takes tenths of a second, as does building a tokenizer.
  return load_on(std::async([&] { return select_device(options); }), model, service);
}

}  // namespace

Reply::Reply(std::unique_ptr<detail::ReplyStream> stream) : stream_(std::move(stream)) {}
Reply::Reply(Reply&& other) noexcept = default;
Reply& Reply::operator=(Reply&& other) noexcept = default;
Reply::~Reply() = default;

const Event* Reply::next() {
  return stream_ ? stream_->next() : nullptr;
}

bool Reply::wait_for(std::chrono::milliseconds limit) {
  return !stream_ || stream_->wait_for(limit);
}

void Reply::cancel() noexcept {
  if (stream_) stream_->cancel();
}

Engine detail::EngineAccess::load(const std::filesystem::path& model, const Device& device,
                                  const EngineOptions& options, int lead) {
  return Engine(
      load_on(std::async(std::launch::deferred, [&] { return device; }), model, service_options(options, lead)));
}

Engine::Engine(std::shared_ptr<detail::EngineState> state) : state_(std::move(state)) {}

Engine::Engine(const std::filesystem::path& model, const EngineOptions& options) : Engine(load(model, options)) {}

Reply Engine::chat(const std::vector<Message>& messages, const ReplyOptions& options) {
  state_->check_generates();
  const ModelText& text = state_->text();
  const ChatTemplate& chat_template = text.chat_template();
  std::size_t bytes = 0;
  for (const Message& message : messages) bytes += message.content.size();
  check_prompt_bytes(bytes, context());

  const MarkedText prompt = render_chat(chat_template, messages, options.allow_control_tokens, options.think);
  Task task{.prompt = text.tokenizer().encode(prompt), .options = options, .needs_reply = true};
  if (options.separate_reasoning) task.reading.parser = ReplyParser(chat_template.reply_format(), prompt);
  return Reply(std::make_unique<detail::ReplyStream>(state_, std::move(task)));
}

Reply Engine::generate(std::string_view prompt, const ReplyOptions& options) {
  Task task{.prompt = state_->text().encode_text(prompt, context()),
            .options = options,
            .reading = {.position = prompt.empty() ? TextPosition::start : TextPosition::continuation},
            .needs_reply = true};
  return Reply(std::make_unique<detail::ReplyStream>(state_, std::move(task)));
}

std::vector<std::vector<float>> Engine::embed(const std::vector<std::string>& texts) {
  if (!state_->embeds()) {
    fail(ErrorKind::unsupported,
         "This engine makes no embeddings. Load it with the option `embed`, and name a pooling there if the model's "
         "files state none.");
  }
  EmbeddingQueue::Inputs inputs;
  for (const std::string& text : texts) inputs.push_back(state_->text().encode_text(text, context()));
  // The queue is never full, and nobody abandons the call.
  return state_->embed(std::move(inputs), state_->width(), [] { return false; }).value_or(Embedded{}).embeddings;
}

bool Engine::has_chat_template() const {
  return state_->text().has_chat_template();
}

bool Engine::has_think_switch() const {
  const std::optional<ChatTemplate>& chat_template = state_->text().working_template();
  return chat_template && chat_template->has_think_switch();
}

int Engine::context() const {
  return state_->context();
}

const std::string& Engine::device() const {
  return state_->device();
}

bool Engine::healthy() const {
  return state_->status().healthy;
}

}  // namespace scoria

#include <scoria/engine.hpp>
#include <utility>

#include "api/loaded_model.hpp"
#include "api/reply_stream.hpp"

namespace scoria {
namespace {

std::shared_ptr<detail::LoadedModel> load_model(const std::filesystem::path& model,
                                                const std::shared_future<Device>& device,
                                                const EngineOptions& options) {
  ModelSource source(model, options, {.is_traced = options.audit || options.require_signed});
  return std::make_shared<detail::LoadedModel>(std::move(source), device, options);
}

}  // namespace

Reply::Reply(std::unique_ptr<detail::ReplyStream> stream) : stream_(std::move(stream)) {}
Reply::Reply(Reply&& other) noexcept = default;
Reply& Reply::operator=(Reply&& other) noexcept = default;
Reply::~Reply() = default;

const Event* Reply::next() {
  return stream_ ? stream_->next() : nullptr;
}

void Reply::cancel() noexcept {
  if (stream_) stream_->cancel();
}

Engine detail::EngineAccess::load(const std::filesystem::path& model, const Device& device,
                                  const EngineOptions& options) {
  return Engine(load_model(model, std::async(std::launch::deferred, [&] { return device; }), options));
}

Engine::Engine(std::shared_ptr<detail::LoadedModel> model) : model_(std::move(model)) {}

// Starting a GPU's driver takes tenths of a second, as does building a tokenizer.
Engine::Engine(const std::filesystem::path& model, const EngineOptions& options)
    : Engine(load_model(model, std::async([&] { return select_device(options); }), options)) {}

Reply Engine::chat(const std::vector<Message>& messages, const ReplyOptions& options) {
  const MarkedText prompt = model_->render_chat(messages, options);
  const ModelText& text = model_->text();
  Reading reading;
  if (options.separate_reasoning) reading.parser = ReplyParser(text.chat_template().reply_format(), prompt);
  return Reply(std::make_unique<detail::ReplyStream>(
      model_, text.make_request(text.tokenizer().encode(prompt), options), std::move(reading)));
}

Reply Engine::generate(std::string_view prompt, const ReplyOptions& options) {
  const ModelText& text = model_->text();
  Request request = text.make_request(text.encode_text(prompt, context()), options);
  const TextPosition position = prompt.empty() ? TextPosition::start : TextPosition::continuation;
  return Reply(std::make_unique<detail::ReplyStream>(model_, std::move(request), Reading{.position = position}));
}

bool Engine::has_chat_template() const {
  return model_->text().has_chat_template();
}

bool Engine::has_think_switch() const {
  const std::optional<ChatTemplate>& chat_template = model_->text().working_template();
  return chat_template && chat_template->has_think_switch();
}

int Engine::context() const {
  return model_->context();
}

const std::string& Engine::device() const {
  return model_->device();
}

bool Engine::healthy() const {
  return model_->healthy();
}

}  // namespace scoria

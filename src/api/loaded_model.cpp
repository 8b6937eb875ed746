#include "api/loaded_model.hpp"

#include <algorithm>
#include <utility>

#include "api/reply_stream.hpp"
#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/load.hpp"
#include "engine/sampling.hpp"
#include "text/tokenizer/load.hpp"

namespace scoria::detail {

LoadedModel::LoadedModel(const ModelFiles& files, Checkpoint checkpoint, const std::shared_future<Device>& device,
                         const EngineOptions& options)
    : tokenizer_(load_tokenizer(files)),
      settings_(read_generation_settings(files)),
      template_(load_template(files, options.chat_template)),
      generator_(load_generator(std::move(checkpoint), device.get(), options.context, Logits::sampled_only,
                                {.suppressed_tokens = settings_.suppressed_ids})),
      device_(fmt::format("{} ({})", generator_.runner().description(), device.get().confirmed().reason)) {
  const std::span<const TokenId> ends = tokenizer_.end_of_turn_ids();
  settings_.eos_ids.insert(settings_.eos_ids.end(), ends.begin(), ends.end());
}

std::optional<ChatTemplate> LoadedModel::load_template(const ModelFiles& files,
                                                       const std::optional<std::string>& replacement) {
  try {
    return ChatTemplate::load(files, replacement);
  } catch (const Error&) {
    if (replacement) throw;
    template_failure_ = std::current_exception();
    return std::nullopt;
  }
}

MarkedText LoadedModel::render_chat(const std::vector<Message>& messages, const ReplyOptions& options) const {
  if (template_failure_) std::rethrow_exception(template_failure_);
  if (!template_) fail(ErrorKind::unsupported, "This model has no chat template. Use it to continue a text.");
  std::size_t bytes = 0;
  for (const Message& message : messages) bytes += message.content.size();
  check_prompt_bytes(bytes, context());

  std::vector<ChatMessage> conversation;
  conversation.reserve(messages.size());
  for (const Message& message : messages) conversation.push_back({message.role, message.content});
  const RequestText text = options.allow_control_tokens ? RequestText::trusted : RequestText::plain;
  return template_->render(conversation, text, options.think);
}

std::vector<TokenId> LoadedModel::encode_text(std::string_view prompt) const {
  check_prompt_bytes(prompt.size(), context());
  return tokenizer_.encode_with_bos_eos(prompt);
}

Request LoadedModel::make_request(std::vector<TokenId> prompt, const ReplyOptions& options) const {
  return {.prompt = std::move(prompt),
          .sampling = resolve_sampling(options.sampling, settings_.sampling),
          .max_tokens = options.max_tokens.value_or(context()),
          .stop_tokens = options.ignore_eos ? std::vector<TokenId>{} : settings_.eos_ids};
}

RequestId LoadedModel::open(ReplyStream& stream, Request request) {
  const RequestId id = generator_.start(std::move(request));
  streams_.push_back(&stream);
  return id;
}

void LoadedModel::close(const ReplyStream& stream) {
  generator_.cancel(stream.request());
  std::erase(streams_, &stream);
}

void LoadedModel::advance() {
  for (const ReplyStream* stream : streams_) {
    if (stream->cancelled()) generator_.cancel(stream->request());
  }
  try {
    for (const Update& update : generator_.advance()) {
      (*std::ranges::find(streams_, update.request, &ReplyStream::request))->receive(update);
    }
  } catch (...) {
    for (ReplyStream* stream : streams_) stream->receive(std::current_exception());
  }
}

}  // namespace scoria::detail

#include "api/loaded_model.hpp"

#include <algorithm>
#include <utility>

#include "api/reply_stream.hpp"
#include "api/speculation.hpp"
#include "engine/context.hpp"
#include "trust/record.hpp"

namespace scoria::detail {

LoadedModel::LoadedModel(ModelSource source, const std::shared_future<Device>& device, const EngineOptions& options)
    : text_(source.files(), source.tokenizer(), options.chat_template),
      generator_(load_speculating(
          source, device.get(),
          {.context = options.context, .options = {.suppressed_tokens = text_.settings().suppressed_ids}})),
      device_(describe_device(generator_.runner(), device.get())) {
  if (!source.is_traced()) return;
  const Provenance model = source.provenance();
  if (options.audit) auditor_.emplace(model, generator_.runner(), options);
}

std::optional<Recording> LoadedModel::record(const Request& request) const {
  if (!auditor_) return std::nullopt;
  generator_.check(request);  // one that is refused has no record
  auditor_->make_room(1);
  return auditor_->begin(request, trust::make_record_id());
}

MarkedText LoadedModel::render_chat(const std::vector<Message>& messages, const ReplyOptions& options) const {
  const ChatTemplate& chat_template = text_.chat_template();
  std::size_t bytes = 0;
  for (const Message& message : messages) bytes += message.content.size();
  check_prompt_bytes(bytes, context());

  std::vector<ChatMessage> conversation;
  conversation.reserve(messages.size());
  for (const Message& message : messages) conversation.push_back({message.role, message.content});
  const RequestText text = options.allow_control_tokens ? RequestText::trusted : RequestText::plain;
  return chat_template.render(conversation, text, options.think);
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

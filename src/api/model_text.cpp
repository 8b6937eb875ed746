#include "api/model_text.hpp"

#include <limits>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/sampling.hpp"

namespace scoria {

GenerationSettings settings_with_ends(const ModelFiles& files, const Tokenizer& tokenizer) {
  GenerationSettings settings = read_generation_settings(files);
  const std::span<const TokenId> ends = tokenizer.end_of_turn_ids();
  settings.eos_ids.insert(settings.eos_ids.end(), ends.begin(), ends.end());
  return settings;
}

MarkedText render_chat(const ChatTemplate& chat_template, const std::vector<Message>& messages,
                       bool allow_control_tokens, std::optional<bool> think) {
  std::vector<ChatMessage> conversation;
  conversation.reserve(messages.size());
  for (const Message& message : messages) conversation.push_back({message.role, message.content});
  return chat_template.render(conversation, allow_control_tokens ? RequestText::trusted : RequestText::plain, think);
}

void refuse_chat() {
  fail(ErrorKind::unsupported, "This model has no chat template. Use it to continue a text.");
}

ModelText::ModelText(const ModelFiles& files, Tokenizer tokenizer, const std::optional<std::string>& template_source)
    : tokenizer_(std::move(tokenizer)),
      settings_(settings_with_ends(files, tokenizer_)),
      infill_tokens_(find_infill_tokens(files, tokenizer_)) {
  try {
    template_ = ChatTemplate::load(files, template_source);
  } catch (const Error&) {
    if (template_source) throw;
    template_failure_ = std::current_exception();
  }
}

const ChatTemplate& ModelText::chat_template() const {
  if (template_failure_) std::rethrow_exception(template_failure_);
  if (!template_) refuse_chat();
  return *template_;
}

std::vector<TokenId> ModelText::encode_text(std::string_view prompt, int context) const {
  check_prompt_bytes(prompt.size(), context);
  return tokenizer_.encode_with_bos_eos(prompt);
}

Request ModelText::make_request(std::vector<TokenId> prompt, const ReplyOptions& options) const {
  return {.prompt = std::move(prompt),
          .sampling = resolve_sampling(options.sampling, settings_.sampling),
          .max_tokens = options.max_tokens.value_or(std::numeric_limits<int>::max()),
          .stop_tokens = options.ignore_eos ? std::vector<TokenId>{} : settings_.eos_ids};
}

}  // namespace scoria

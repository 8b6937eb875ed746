#pragma once

#include <exception>
#include <optional>
#include <scoria/engine.hpp>
#include <string>
#include <vector>

#include "engine/request.hpp"
#include "formats/generation_settings.hpp"
#include "formats/model_files.hpp"
#include "text/chat/chat_template.hpp"
#include "text/tokenizer/infill.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

// The model's, with the tokenizer's ends of a turn among its eos_ids.
GenerationSettings settings_with_ends(const ModelFiles& files, const Tokenizer& tokenizer);

// The last two are as in ReplyOptions.
MarkedText render_chat(const ChatTemplate& chat_template, const std::vector<Message>& messages,
                       bool allow_control_tokens, std::optional<bool> think);

// Throws the error for a model that has no chat template.
[[noreturn]] void refuse_chat();

// All of a model but its weights: how a text becomes a request. It never changes, so threads may share it.
class ModelText {
 public:
  // `template_source` takes the place of the model's own.
  ModelText(const ModelFiles& files, Tokenizer tokenizer, const std::optional<std::string>& template_source);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  const GenerationSettings& settings() const { return settings_; }  // its eos_ids include the tokenizer's
  const std::optional<InfillTokens>& infill_tokens() const { return infill_tokens_; }

  bool has_chat_template() const { return template_ || template_failure_; }
  const std::optional<ChatTemplate>& working_template() const { return template_; }
  // Throws if there is none, or it is broken.
  const ChatTemplate& chat_template() const;

  std::vector<TokenId> encode_text(std::string_view prompt, int context) const;
  Request make_request(std::vector<TokenId> prompt, const ReplyOptions& options) const;

 private:
  Tokenizer tokenizer_;
  GenerationSettings settings_;
  std::optional<InfillTokens> infill_tokens_;
  std::optional<ChatTemplate> template_;
  std::exception_ptr template_failure_;  // the model's own template stands only in the way of chatting
};

}  // namespace scoria

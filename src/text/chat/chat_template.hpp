// Turns a conversation into the prompt that a model was trained on.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"
#include "text/marked_text.hpp"
#include "text/reply/reply_format.hpp"

namespace scoria {

class ModelFiles;

struct ChatMessage {
  std::string role;  // "system", "user" or "assistant"
  std::string content;
};

// What the text of a request may do.
enum class RequestText : std::uint8_t {
  plain,    // it is marked as the user's, so it never becomes a control token
  trusted,  // it may spell control tokens, as in transformers
};

// The variables that spell special tokens, such as "bos_token".
using SpecialTokenTexts = std::map<std::string, std::string, std::less<>>;

// Immutable: copies are cheap, and any number of threads may render at once.
// A prompt holds all the special tokens that it needs: tokenize it without adding BOS.
class ChatTemplate {
 public:
  // Nothing if the model has no template, as a base model has none. Throws if the template cannot be parsed.
  // `replacement` is Jinja source that takes the place of the model's own.
  static std::optional<ChatTemplate> load(const ModelFiles& files, const std::optional<std::string>& replacement = {});

  explicit ChatTemplate(std::string_view source, const SpecialTokenTexts& special_tokens = {});

  // `request` is the body of a chat request. Its `messages`, `tools`, `documents`, `chat_template_kwargs` and
  // `add_generation_prompt` (true if absent) are read. A wrong shape, or a conversation that the template refuses, is
  // ErrorKind::invalid_argument. `think` sets the template's switch for reasoning, if it has one.
  MarkedText render(const Json& request, RequestText text = RequestText::plain, std::optional<bool> think = {}) const;

  // The prompt for the reply to `messages`.
  MarkedText render(std::span<const ChatMessage> messages, RequestText text = RequestText::plain,
                    std::optional<bool> think = {}) const;

  bool has_think_switch() const;
  ReplyFormat reply_format(bool with_tools = false) const;

  // These are about the template for requests without tools.
  const std::string& source() const;
  bool mentions(std::string_view variable) const;

 private:
  struct State;

  explicit ChatTemplate(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace scoria

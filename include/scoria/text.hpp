// From text and conversations to a model's tokens, and back. Neither class reads the weights, or ever changes: copies
// are cheap, and threads may share one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <scoria/engine.hpp>
#include <scoria/export.hpp>
#include <scoria/v1.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scoria::v1 {

struct EncodeOptions {
  bool add_bos_eos = false;           // those that the model's files ask for, as Engine::generate() does
  bool allow_control_tokens = false;  // lets text such as <|im_end|> become one. Only for text that you trust
};

class Tokenizer {
 public:
  // `model` is a GGUF file or a checkpoint folder.
  SCORIA_API static Tokenizer load(const std::filesystem::path& model);

  // Invalid UTF-8 is read as U+FFFD.
  SCORIA_API std::vector<std::int32_t> encode(std::string_view text, const EncodeOptions& options = {}) const;

  // Always valid UTF-8. Control tokens give no text, nor do ids from size() up, with which models pad their logits.
  SCORIA_API std::string decode(std::span<const std::int32_t> tokens) const;

  // What one token stands for, which may be part of a character. A control token gives its name.
  SCORIA_API std::string token_bytes(std::int32_t token) const;

  // Whether a reply stops at this token.
  SCORIA_API bool ends_reply(std::int32_t token) const;

  // The number of ids.
  SCORIA_API int size() const;

 private:
  friend class ChatTemplate;
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

// As in ReplyOptions.
struct ChatOptions {
  std::optional<bool> think;
  bool allow_control_tokens = false;
};

class ChatTemplate {
 public:
  // `source` is Jinja that takes the place of the model's own template. Throws if there is neither.
  SCORIA_API static ChatTemplate load(const std::filesystem::path& model,
                                      const std::optional<std::string>& source = std::nullopt);

  // The prompt for the assistant's next turn, for people to read: as a string it no longer tells the template's control
  // tokens from text in a message that spells one.
  SCORIA_API std::string render(const std::vector<Message>& messages, const ChatOptions& options = {}) const;

  // That prompt as Engine::chat() gives it to the model.
  SCORIA_API std::vector<std::int32_t> encode(const std::vector<Message>& messages, const Tokenizer& tokenizer,
                                              const ChatOptions& options = {}) const;

 private:
  struct State;
  explicit ChatTemplate(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace scoria::v1

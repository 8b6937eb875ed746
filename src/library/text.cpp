#include <algorithm>
#include <scoria/text.hpp>
#include <utility>

#include "api/model_text.hpp"
#include "base/error.hpp"
#include "text/tokenizer/detokenizer.hpp"
#include "text/tokenizer/load.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria::v1 {
namespace {

void check_id(TokenId token) {
  if (token < 0) fail(ErrorKind::invalid_argument, "{} is not a token: ids start at 0.", token);
}

}  // namespace

struct Tokenizer::State {
  scoria::Tokenizer tokenizer;
  std::vector<TokenId> reply_ends;
};

Tokenizer::Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Tokenizer Tokenizer::load(const std::filesystem::path& model) {
  const ModelFiles files(model);
  const scoria::Tokenizer tokenizer = load_tokenizer(files);
  return Tokenizer(std::make_shared<const State>(State{tokenizer, settings_with_ends(files, tokenizer).eos_ids}));
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const MarkedText marked(std::string(text), options.allow_control_tokens ? Origin::trusted : Origin::user);
  std::vector<TokenId> ids = state_->tokenizer.encode(marked);
  if (!options.add_bos_eos) return ids;
  std::vector<TokenId> framed = state_->tokenizer.encode_with_bos_eos("");
  framed.insert(framed.begin() + std::ssize(state_->tokenizer.spec().before_text), ids.begin(), ids.end());
  return framed;
}

std::string Tokenizer::decode(std::span<const TokenId> tokens) const {
  std::ranges::for_each(tokens, check_id);
  return detokenize(state_->tokenizer, tokens, TextPosition::start);
}

std::string Tokenizer::token_bytes(TokenId token) const {
  check_id(token);
  return state_->tokenizer.token_bytes(token);
}

bool Tokenizer::ends_reply(TokenId token) const {
  return std::ranges::count(state_->reply_ends, token) > 0;
}

int Tokenizer::size() const {
  return static_cast<int>(state_->tokenizer.size());
}

struct ChatTemplate::State {
  scoria::ChatTemplate chat_template;

  MarkedText render(const std::vector<Message>& messages, const ChatOptions& options) const {
    return render_chat(chat_template, messages, options.allow_control_tokens, options.think);
  }
};

ChatTemplate::ChatTemplate(std::shared_ptr<const State> state) : state_(std::move(state)) {}

ChatTemplate ChatTemplate::load(const std::filesystem::path& model, const std::optional<std::string>& source) {
  const std::optional<scoria::ChatTemplate> loaded = scoria::ChatTemplate::load(ModelFiles(model), source);
  if (!loaded) refuse_chat();
  return ChatTemplate(std::make_shared<const State>(State{*loaded}));
}

std::string ChatTemplate::render(const std::vector<Message>& messages, const ChatOptions& options) const {
  return state_->render(messages, options).text();
}

std::vector<TokenId> ChatTemplate::encode(const std::vector<Message>& messages, const Tokenizer& tokenizer,
                                          const ChatOptions& options) const {
  return tokenizer.state_->tokenizer.encode(state_->render(messages, options));
}

}  // namespace scoria::v1

// The routes that describe the model or use its tokenizer, and run nothing.
#include "engine/context.hpp"
#include "server/chat_fields.hpp"
#include "server/or_null.hpp"
#include "server/routes.hpp"

namespace scoria::server {
namespace {

std::vector<TokenId> encode(const Field& text, const Field& add_special_tokens, const Offer& offer) {
  const Tokenizer& tokenizer = offer.service.text().tokenizer();
  const bool adds = add_special_tokens.flag().value_or(false);
  check_text_bytes(text.string().size(), offer.service.context());
  return adds ? tokenizer.encode_with_bos_eos(text.string()) : tokenizer.encode(text.string());
}

}  // namespace

Json native_model(const Offer& offer) {
  const Service& service = offer.service;
  const std::optional<ChatTemplate>& chat = service.text().working_template();
  return {{"name", offer.name},
          {"root", service.root()},
          {"device", service.device()},
          {"context", service.context()},
          {"vocabulary", service.vocabulary()},
          {"parallel", service.parallel()},
          {"cache_tokens", service.cache_tokens()},
          {"generates", service.generates()},
          {"embeds", service.embeds()},
          {"chat", chat.has_value()},
          {"tools", chat && chat->reply_format(true).has_tool_calls()},
          {"think_switch", chat && chat->has_think_switch()}};
}

Json native_tokenize(RequestBody& body, const Offer& offer) {
  const bool is_chat = body["messages"].present();
  if (is_chat && body["text"].present()) body["text"].reject("left out beside messages");
  const std::vector<TokenId> tokens =
      is_chat ? tokenize_chat(body, offer) : encode(body["text"], body["add_special_tokens"], offer);
  return {{"tokens", tokens}, {"count", tokens.size()}};
}

Json tokenizer_info(const Offer& offer) {
  const ModelText& text = offer.service.text();
  return {{"bos_token", or_null(text.tokenizer().bos_text())},
          {"eos_token", or_null(text.tokenizer().eos_text())},
          {"pad_token", nullptr},
          {"chat_template", text.working_template() ? Json(text.working_template()->source()) : Json()}};
}

// The second names are llama.cpp's.
Json tokenize(RequestBody& body, const Offer& offer) {
  return {
      {"tokens", encode(body.either("prompt", "content"), body.either("add_special_tokens", "add_special"), offer)}};
}

// Control tokens are spelled out, so that tokenizing the text gives them back.
Json detokenize(RequestBody& body, const Offer& offer) {
  const Tokenizer& tokenizer = offer.service.text().tokenizer();
  Detokenizer detokenizer(tokenizer, TextPosition::start);
  std::string text;
  for (const TokenId token : read_tokens(body["tokens"], offer.service.vocabulary())) {
    text += tokenizer.is_control(token) ? detokenizer.finish() + tokenizer.token_bytes(token) : detokenizer.push(token);
  }
  return {{"prompt", text + detokenizer.finish()}};
}

}  // namespace scoria::server

// POST /v1/embeddings
#include <fmt/format.h>
#include <openssl/evp.h>

#include <bit>
#include <utility>

#include "server/reply_fields.hpp"
#include "server/routes.hpp"

namespace scoria::server {
namespace {

constexpr std::size_t kMaxInputs = 2048;  // OpenAI's

struct Form {
  bool in_base64;
  int dimensions;
};

// Among many inputs, a refusal has to say which.
std::vector<TokenId> read_input(const Field& field, const Service& service) {
  try {
    std::vector<TokenId> tokens = field.is_string() ? service.text().encode_text(field.string(), service.context())
                                                    : read_tokens(field, service.vocabulary());
    service.check_input(tokens);
    return tokens;
  } catch (const FieldError&) {
    throw;
  } catch (const Error&) {
    const HttpError error = to_http_error(std::current_exception());
    throw HttpError(error.status, error.code, fmt::format("{}: {}", field.path(), error.what()), field.path());
  }
}

bool wants_base64(const Field& format) {
  if (!format.present() || format.string() == "float") return false;
  if (format.string() != "base64") format.reject(R"("float" or "base64")");
  return true;
}

std::string to_base64(const Embedding& embedding) {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t bytes = embedding.size() * sizeof(float);
  std::string text((bytes + 2) / 3 * 4, '\0');  // OpenSSL also writes the string's own terminator
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(embedding.data()), static_cast<int>(bytes));
  return text;
}

Json embed(EmbeddingQueue::Inputs inputs, Form form, const Offer& offer, const HttpRequest& request,
           Exchange& exchange) {
  Service& service = offer.service;
  std::size_t tokens = 0;
  for (const std::vector<TokenId>& input : inputs) tokens += input.size();
  const auto embedded = service.embed(std::move(inputs), form.dimensions, request.client_left, exchange.source());
  if (!embedded && request.client_left()) throw HttpError(499, "", "The client has left.");
  if (!embedded) {
    throw HttpError(429, "queue_full",
                    fmt::format("The server holds at most {} requests for embeddings, and is full. Try again shortly, "
                                "or raise --queue.",
                                service.capacity()));
  }

  exchange.note_record(embedded->record_id);
  Json data = Json::array();
  for (const Embedding& embedding : embedded->embeddings) {
    Json& item = data.emplace_back(Json{{"object", "embedding"}, {"index", data.size()}});
    item["embedding"] = form.in_base64 ? Json(to_base64(embedding)) : Json(embedding);
  }
  return {{"object", "list"},
          {"model", offer.name},
          {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}},
          {"data", std::move(data)}};
}

}  // namespace

Computation openai_embeddings(RequestBody& body, const Offer& offer) {
  const Service& service = offer.service;
  service.check_embeds();
  body["user"];  // which changes nothing
  refuse_unless(body["truncate_prompt_tokens"], "null");
  refuse_unless(body["add_special_tokens"], "true");
  const Form form{.in_base64 = wants_base64(body["encoding_format"]),
                  .dimensions = body["dimensions"].integer(1, service.width()).value_or(service.width())};
  EmbeddingQueue::Inputs inputs;
  for (const Field& field : list_texts(body["input"], kMaxInputs)) inputs.push_back(read_input(field, service));
  return [inputs = std::move(inputs), form, &offer](const HttpRequest& request, Exchange& exchange) mutable {
    return embed(std::move(inputs), form, offer, request, exchange);
  };
}

}  // namespace scoria::server

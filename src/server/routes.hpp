// The routes that concern the model. They only read a request and word an answer: server.cpp does the talking.
#pragma once

#include "server/exchange.hpp"
#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

Generation openai_chat(RequestBody& body, const Offer& offer);
Generation openai_completions(RequestBody& body, const Offer& offer);
Generation native_chat(RequestBody& body, const Offer& offer);
Generation openai_responses(RequestBody& body, const Offer& offer);
Generation anthropic_messages(RequestBody& body, const Offer& offer);
Json anthropic_count_tokens(RequestBody& body, const Offer& offer);
Generation llama_cpp_completion(RequestBody& body, const Offer& offer);
Generation llama_cpp_infill(RequestBody& body, const Offer& offer);

// It needs the body no more. It waits for the model, and stops that work if the client leaves.
using Computation = std::function<Json(const HttpRequest&, Exchange&)>;

Computation openai_embeddings(RequestBody& body, const Offer& offer);

Json native_model(const Offer& offer);
Json native_tokenize(RequestBody& body, const Offer& offer);

// Those that lm-evaluation-harness looks for.
Json tokenizer_info(const Offer& offer);
Json tokenize(RequestBody& body, const Offer& offer);
Json detokenize(RequestBody& body, const Offer& offer);

}  // namespace scoria::server

#pragma once

#include "server/chat_fields.hpp"

namespace scoria::server {

// Rewrites an Anthropic request as a chat request, but for max_tokens and stop_sequences.
ChatExtras translate_messages_request(RequestBody& body, const Offer& offer);

}  // namespace scoria::server

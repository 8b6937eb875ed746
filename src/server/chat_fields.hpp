#pragma once

#include <vector>

#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

// The replies that an OpenAI chat request asks for: one for each choice.
std::vector<Task> read_chat_tasks(RequestBody& body, const Offer& offer);

// Its prompt alone.
MarkedText render_chat(RequestBody& body, const Offer& offer);

}  // namespace scoria::server

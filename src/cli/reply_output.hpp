// Shows a reply's events.
#pragma once

#include <scoria/engine.hpp>
#include <string>

namespace scoria::cli {

// Streams the answer to stdout and ends it with a newline. Reasoning, and then the speed, go to stderr.
// Returns the answer.
std::string stream_reply(Reply& reply, const Engine& engine);

// Prints the whole reply as one object.
void print_reply_as_json(Reply& reply, const Engine& engine);

}  // namespace scoria::cli

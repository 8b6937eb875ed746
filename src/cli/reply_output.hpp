// Shows a reply's events.
#pragma once

#include <scoria/engine.hpp>
#include <string>

namespace scoria::cli {

// Streams the text to stdout and ends it with a newline, then gives the speed on stderr. Returns the text.
std::string stream_reply(Reply& reply, const Engine& engine);

// Prints the whole reply as one object.
void print_reply_as_json(Reply& reply, const Engine& engine);

}  // namespace scoria::cli

#pragma once

#include <functional>

#include "base/json_fwd.hpp"

namespace scoria::server {

// Runs `parse` on the one thread that is kept for requests of many values, and waits for it. The allocator has a heap
// for each thread, which stays as large as it once was. So on their connections' own threads, such requests would add
// up to more than a memory cap, even one after another.
Json on_parser_thread(const std::function<Json()>& parse);

}  // namespace scoria::server

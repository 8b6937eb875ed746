#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "engine/generator.hpp"

namespace scoria::test {

// As Generator::complete(), and expects at least `reused` tokens of the prompt to come from the cache.
inline std::vector<TokenId> complete_from_cache(Generator& generator, const Request& request, int reused) {
  generator.start(request);
  std::vector<TokenId> reply;
  while (!generator.idle()) {
    for (const Update& update : generator.advance()) {
      if (reply.empty()) {
        EXPECT_GE(update.cached_tokens, reused);
      }
      reply.push_back(update.token);
    }
  }
  return reply;
}

}  // namespace scoria::test

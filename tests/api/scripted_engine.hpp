#pragma once

#include <gtest/gtest.h>

#include <scoria/engine.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "api/loaded_model.hpp"
#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {

using Tokens = std::vector<TokenId>;

inline Engine scripted_engine(const TinyModel& tiny, Script& script, std::optional<int> context = {}) {
  return detail::EngineAccess::load(tiny.path(), scripted_device(script), context);
}

inline Tokens bytes_of(std::string_view text) {
  Tokens tokens;
  for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
  return tokens;
}

struct WholeReply : FinishEvent {
  std::vector<std::string> pieces;
  std::string text;
};

inline WholeReply read_all(Reply reply) {
  WholeReply whole;
  const Event* event = reply.next();
  for (; std::holds_alternative<TextEvent>(*event); event = reply.next()) {
    whole.text += whole.pieces.emplace_back(std::get<TextEvent>(*event).text);
  }
  static_cast<FinishEvent&>(whole) = std::get<FinishEvent>(*event);
  EXPECT_EQ(reply.next(), nullptr);
  return whole;
}

}  // namespace scoria::test

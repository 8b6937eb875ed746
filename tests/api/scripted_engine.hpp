#pragma once

#include <gtest/gtest.h>

#include <scoria/engine.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "api/engine_access.hpp"
#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {

using Tokens = std::vector<TokenId>;

// It runs no step that a reader has not asked for, so a test may change the script between two events.
inline Engine scripted_engine(const TinyModel& tiny, Script& script, std::optional<int> context = {}) {
  return detail::EngineAccess::load(tiny.path(), scripted_device(script), {.context = context}, 0);
}

inline Tokens bytes_of(std::string_view text) {
  Tokens tokens;
  for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
  return tokens;
}

struct WholeReply : FinishEvent {
  std::vector<std::string> pieces;
  std::string text;
  std::string reasoning;
};

inline WholeReply read_all(Reply reply) {
  WholeReply whole;
  const Event* event = reply.next();
  for (; !std::holds_alternative<FinishEvent>(*event); event = reply.next()) {
    if (const auto* piece = std::get_if<TextEvent>(event)) whole.text += whole.pieces.emplace_back(piece->text);
    if (const auto* piece = std::get_if<ReasoningEvent>(event)) whole.reasoning += piece->text;
  }
  static_cast<FinishEvent&>(whole) = std::get<FinishEvent>(*event);
  EXPECT_EQ(reply.next(), nullptr);
  return whole;
}

}  // namespace scoria::test

#include "api/reply_trace.hpp"

#include "base/json.hpp"
#include "trust/hex.hpp"

namespace scoria {

std::string salted_hash(const trust::Digest& salt, std::string_view part, std::span<const std::byte> bytes) {
  return trust::to_hex(trust::Blake3::keyed(trust::Blake3::keyed(salt)(part))(bytes));
}

void ReplyTrace::add(const ReplyEvent& event) {
  if (const auto* drawn = std::get_if<TokenEvent>(&event)) tokens_.push_back(drawn->token);
  if (const auto* piece = std::get_if<TextEvent>(&event)) text_ += piece->text;
  if (const auto* piece = std::get_if<ReasoningEvent>(&event)) reasoning_ += piece->text;
  if (const auto* piece = std::get_if<ToolCallPiece>(&event)) {
    if (!piece->name.empty()) calls_ += '\0' + piece->name + '\0';
    calls_ += piece->arguments;
  }
}

Json ReplyTrace::hashes(const trust::Digest& salt) const {
  Json hashes{{"output", salted_hash(salt, "output", std::as_bytes(std::span(tokens_)))},
              {"text", salted_hash(salt, "text", text_)}};
  if (!reasoning_.empty()) hashes["reasoning"] = salted_hash(salt, "reasoning", reasoning_);
  if (!calls_.empty()) hashes["tool_calls"] = salted_hash(salt, "tool_calls", calls_);
  return hashes;
}

}  // namespace scoria

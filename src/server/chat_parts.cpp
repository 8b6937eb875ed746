#include "server/chat_parts.hpp"

#include "base/json.hpp"

namespace scoria::server {
namespace {

Json entry_of(const Logprob& logprob, const Tokenizer& tokenizer) {
  const std::string bytes = tokenizer.token_bytes(logprob.token);
  return {
      {"token", bytes}, {"logprob", logprob.value}, {"bytes", std::vector<unsigned char>(bytes.begin(), bytes.end())}};
}

}  // namespace

Json chat_logprobs(std::span<const ScoreEvent> scores, const Tokenizer& tokenizer) {
  Json entries = Json::array();
  for (const auto& [score, ends_reply] : scores) {
    if (ends_reply) continue;
    Json& top = entries.emplace_back(entry_of(score.chosen, tokenizer))["top_logprobs"] = Json::array();
    for (const Logprob& other : score.top) top.push_back(entry_of(other, tokenizer));
  }
  return entries;
}

}  // namespace scoria::server

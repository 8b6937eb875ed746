#include "server/wire.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

#include "base/overloaded.hpp"
#include "base/system.hpp"

namespace scoria::server {

void Portion::add(ReplyEvent event) {
  const auto add_call = [&](ToolCallPiece& piece) {
    if (calls.empty() || calls.back().index != piece.index) return calls.push_back(std::move(piece));
    calls.back().arguments += piece.arguments;
  };
  std::visit(
      Overloaded{[&](TextEvent& piece) { text += piece.text; }, [&](ReasoningEvent& piece) { reasoning += piece.text; },
                 add_call, [&](ScoreEvent& score) { scores.push_back(std::move(score)); },
                 [&](StopEvent& stop) { stop_string = std::move(stop.text); }, [](TokenEvent& /*token*/) {},
                 [&](ReplySummary& summary) { finish = summary; }},
      event);
}

std::string server_sent_event(std::string_view data, std::string_view name) {
  return name.empty() ? fmt::format("data: {}\n\n", data) : fmt::format("event: {}\ndata: {}\n\n", name, data);
}

std::string random_id(std::size_t length) {
  constexpr std::string_view kSigns = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string id(length, ' ');
  for (char& sign : id) sign = kSigns[random_seed() % kSigns.size()];
  return id;
}

std::int64_t unix_time() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace scoria::server

#include "server/agents/block_wire.hpp"

namespace scoria::server {

std::string BlockWire::stream(std::size_t /*reply*/, const Portion& portion) {
  std::string events;
  if (!portion.reasoning.empty()) add(Kind::reasoning, "", portion.reasoning, events);
  if (!portion.text.empty()) add(Kind::text, "", portion.text, events);
  for (const ToolCallPiece& call : portion.calls) add(Kind::call, call.name, call.arguments, events);
  summary_ = portion.finish;
  if (summary_ && !blocks_.empty()) events += close(blocks_.back());
  return events;
}

void BlockWire::add(Kind kind, const std::string& name, const std::string& text, std::string& events) {
  if (blocks_.empty() || blocks_.back().kind != kind || !name.empty()) {
    if (!blocks_.empty()) events += close(blocks_.back());
    events += open(blocks_.emplace_back(kind, make_id(""), name));
  }
  blocks_.back().text += text;
  if (!text.empty()) events += extend(blocks_.back(), text);
}

}  // namespace scoria::server

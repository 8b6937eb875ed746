#include "text/reply/stop_scanner.hpp"

#include <algorithm>
#include <functional>

namespace scoria {

StopScanner::StopScanner(std::vector<std::string> stops) : stops_(std::move(stops)) {
  std::erase(stops_, "");
  std::ranges::sort(stops_, std::greater{}, &std::string::size);
}

std::string StopScanner::push(std::string text) {
  if (stops_.empty()) return text;
  if (stopped()) return {};
  for (const char byte : text) {
    held_ += byte;
    const auto stop = std::ranges::find_if(stops_, [&](const std::string& one) { return held_.ends_with(one); });
    if (stop == stops_.end()) continue;
    found_ = *stop;
    held_.resize(held_.size() - stop->size());
    return flush();
  }
  std::string_view tail = held_;
  const auto begins_with_tail = [&](const std::string& stop) { return stop.starts_with(tail); };
  while (std::ranges::none_of(stops_, begins_with_tail)) tail.remove_prefix(1);
  text.assign(held_, 0, held_.size() - tail.size());
  held_.erase(0, text.size());
  return text;
}

void StopScanner::push_control(std::string_view name) {
  if (!stopped() && std::ranges::count(stops_, name) > 0) found_ = name;
}

}  // namespace scoria

#include "text/tokenizer/pre_tokenizer.hpp"

#include <string>

namespace scoria {
namespace {

using pretokenization::Behavior;
using pretokenization::Prefix;

// Whether two neighbouring stretches, each a match or the text between matches, make one piece.
bool stay_together(Behavior behavior, bool left_matches, bool right_matches) {
  switch (behavior) {
    case Behavior::merged_with_previous: return right_matches && !left_matches;
    case Behavior::merged_with_next: return left_matches && !right_matches;
    case Behavior::contiguous: return left_matches == right_matches;
    case Behavior::isolated:
    case Behavior::removed: break;
  }
  return false;
}

std::vector<ByteRange> split(const pretokenization::Split& rule, const Regex& regex, std::string_view text) {
  std::vector<ByteRange> pieces;
  bool last_matched = false;
  const auto add = [&](ByteRange stretch, bool matches) {
    if (stretch.begin == stretch.end || (matches && rule.behavior == Behavior::removed)) return;
    if (!pieces.empty() && stay_together(rule.behavior, last_matched, matches)) {
      pieces.back().end = stretch.end;
    } else {
      pieces.push_back(stretch);
    }
    last_matched = matches;
  };

  std::size_t done = 0;
  for (const ByteRange& match : regex.find_all(text)) {
    add({done, match.begin}, rule.invert);
    add(match, !rule.invert);
    done = match.end;
  }
  add({done, text.size()}, rule.invert);
  return pieces;
}

std::string mark_spaces(const pretokenization::MarkSpaces& rule, std::string_view text, bool starts_input) {
  const bool wants_prefix = rule.prefix == Prefix::always || (rule.prefix == Prefix::first && starts_input);
  std::string marked;
  if (wants_prefix && !text.starts_with(' ') && !text.starts_with(rule.mark)) marked = rule.mark;
  for (const char byte : text) {
    if (byte == ' ') {
      marked += rule.mark;
    } else {
      marked += byte;
    }
  }
  return marked;
}

}  // namespace

PreTokenizer::PreTokenizer(std::span<const pretokenization::Step> steps) {
  for (const pretokenization::Step& step : steps) {
    if (const auto* rule = std::get_if<pretokenization::Split>(&step)) {
      steps_.emplace_back(CompiledSplit{*rule, Regex(rule->pattern)});
    } else {
      steps_.emplace_back(std::get<pretokenization::MarkSpaces>(step));
    }
  }
}

void PreTokenizer::for_each_word(std::string_view text, bool starts_input,
                                 const std::function<void(std::string_view)>& use) const {
  if (!text.empty()) run(steps_, text, starts_input, use);
}

void PreTokenizer::run(std::span<const Step> steps, std::string_view text, bool starts_input,
                       const std::function<void(std::string_view)>& use) {
  if (steps.empty()) {
    use(text);
  } else if (const auto* step = std::get_if<CompiledSplit>(&steps.front())) {
    for (const auto [begin, end] : split(step->rule, step->regex, text)) {
      run(steps.subspan(1), text.substr(begin, end - begin), starts_input && begin == 0, use);
    }
  } else {
    const auto& rule = std::get<pretokenization::MarkSpaces>(steps.front());
    run(steps.subspan(1), mark_spaces(rule, text, starts_input), starts_input, use);
  }
}

}  // namespace scoria

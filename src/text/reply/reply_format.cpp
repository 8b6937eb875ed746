#include "text/reply/reply_format.hpp"

#include <algorithm>
#include <array>

namespace scoria {
namespace {

using enum ReplyPart;

// A model may close reasoning that it never opened, when it has nothing to think about.
constexpr std::array<ReplyMarker, 3> reasoning_between(std::string_view open, std::string_view close) {
  return {{{opening, open, reasoning}, {reasoning, close, gap}, {opening, close, gap}}};
}

constexpr auto kThink = reasoning_between("<think>", "</think>");
constexpr auto kMistral = reasoning_between("[THINK]", "[/THINK]");
constexpr auto kGemma4 = reasoning_between("<|channel>thought", "<channel|>");
constexpr auto kCohere = reasoning_between("<|START_THINKING|>", "<|END_THINKING|>");

constexpr auto kGranite = std::to_array<ReplyMarker>({
    {opening, "<think>", reasoning},
    {reasoning, "</think>", gap},
    {gap, "<response>", enclosed_answer},
    {enclosed_answer, "</response>", gap},
});

// gpt-oss: <|channel|>analysis<|message|>...<|end|><|start|>assistant<|channel|>final<|message|>...
constexpr std::string_view kAnalysis = "<|channel|>analysis<|message|>";
constexpr auto kHarmony = std::to_array<ReplyMarker>({
    {opening, kAnalysis, reasoning},
    {opening, "<|channel|>", header},
    {opening, "<|start|>", header},
    {opening, "to=functions.", header},
    {header, kAnalysis, reasoning},
    {header, "<|message|>", enclosed_answer},
    {reasoning, "<|end|>", gap},
    {enclosed_answer, "<|end|>", gap},
});

struct KnownFormat {
  std::array<std::string_view, 2> signs;  // the template holds both
  std::span<const ReplyMarker> markers;
};

// The first that fits counts.
constexpr auto kFormats = std::to_array<KnownFormat>({
    {{"<|channel|>", "<|message|>"}, kHarmony},
    {{"<|channel>", "<channel|>"}, kGemma4},
    {{"<|START_THINKING|>", "<|END_THINKING|>"}, kCohere},
    {{"[THINK]", "[/THINK]"}, kMistral},
    {{"</think>", "</response>"}, kGranite},
    {{"</think>"}, kThink},
    {{"<think>"}, kThink},
});

}  // namespace

ReplyFormat find_reply_format(std::string_view template_source) {
  const auto is_mentioned = [&](std::string_view sign) { return template_source.find(sign) != std::string_view::npos; };
  for (const auto& [signs, markers] : kFormats) {
    if (std::ranges::all_of(signs, is_mentioned)) return {markers};
  }
  return {};
}

}  // namespace scoria

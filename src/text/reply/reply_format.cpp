#include "text/reply/reply_format.hpp"

#include <algorithm>
#include <array>

#include "text/reply/call_syntax.hpp"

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

constexpr auto kCohere = std::to_array<ReplyMarker>({
    {opening, "<|START_THINKING|>", reasoning},
    {reasoning, "<|END_THINKING|>", gap},
    {opening, "<|END_THINKING|>", gap},
    {opening, "<|START_RESPONSE|>", enclosed_answer},
    {enclosed_answer, "<|END_RESPONSE|>", gap},
});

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
constexpr MessageHeaders kHarmonyHeaders{"<|start|>assistant", "<|channel|>commentary<|message|>",
                                         "<|channel|>final<|message|>"};

constexpr auto kFormats = std::to_array<KnownMarkup<ReplyFormat>>({
    {{"<|channel|>", "<|message|>"}, {kHarmony, &kHarmonyHeaders}},
    {{"<|channel>", "<channel|>"}, {kGemma4}},
    {{"<|START_THINKING|>", "<|END_THINKING|>"}, {kCohere}},
    {{"[THINK]", "[/THINK]"}, {kMistral}},
    {{"</think>", "</response>"}, {kGranite}},
    {{"</think>"}, {kThink}},
    {{"<think>"}, {kThink}},
});

}  // namespace

std::string_view ReplyFormat::marker_between(ReplyPart from, ReplyPart to) const {
  const auto marker = std::ranges::find_if(
      markers, [&](const ReplyMarker& each) { return holds_in(each.from, from) && each.to == to; });
  return marker != markers.end() ? marker->text : std::string_view();
}

ReplyPart ReplyFormat::first_part(const MarkedText& prompt) const {
  const std::size_t end = prompt.text().find_last_not_of(kWhiteSpace) + 1;
  const std::string_view text = std::string_view(prompt.text()).substr(0, end);
  const ReplyMarker* longest = nullptr;
  for (const ReplyMarker& marker : markers) {
    if (!text.ends_with(marker.text) || prompt.origin({end - marker.text.size(), end}) == Origin::user) continue;
    if (longest == nullptr || marker.text.size() > longest->text.size()) longest = &marker;
  }
  return longest != nullptr ? longest->to : opening;
}

ReplyFormat find_reply_format(std::string_view template_source) {
  auto format = find_markup<ReplyFormat>(kFormats, template_source);
  format.calls = find_call_syntax(template_source);
  return format;
}

}  // namespace scoria

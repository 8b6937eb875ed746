#include "text/reply/call_syntax.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/json.hpp"

namespace scoria {
namespace {

using enum CallPart;

// Adds the markers inside {"name": ..., "arguments": {...}}, whose members may come in any order.
std::vector<CallMarker> around_objects(std::vector<CallMarker> markers) {
  constexpr auto kMembers = std::to_array<CallMarker>({
      {frame, R"("name"~:~")", name},
      {frame, R"("tool_name"~:~")", name},
      {name, R"(")", frame},
      {frame, R"("arguments"~:~{)", json},
      {frame, R"("parameters"~:~{)", json},
      {frame, R"("type"~:~")", aside},
      {frame, R"("id"~:~")", aside},
      {frame, R"("tool_call_id"~:~")", aside},
      {aside, R"(")", frame},
      {frame, ",", frame},
      {frame, "}", tail},
      {tail, "{", frame},
      {tail, ",~{", frame},
  });
  markers.insert(markers.end(), kMembers.begin(), kMembers.end());
  return markers;
}

constexpr std::string_view kBeforeName = R"({"name": ")";
constexpr std::string_view kBeforeArguments = R"(", "arguments": )";
constexpr std::string_view kBeforeParameters = R"(", "parameters": )";

constexpr CallSpelling list_after(std::string_view open, std::string_view close = "]") {
  return {open, R"([{"name": ")", kBeforeArguments, "}", R"(, {"name": ")", close};
}

const CallSyntax kHermes{
    .markers = around_objects({
        {outside, "<tool_call>~{", frame},
        {tail, "</tool_call>", outside},
        // Calls with too many braces, as the first template of Qwen2.5 shows them, and with too few.
        {outside, "<tool_call>~{{", frame},
        {tail, "}", tail},
        {frame, "</tool_call>", outside},
        {json, "</tool_call>", outside},
    }),
    .spellings = {{"<tool_call>", "\n{\"name\": \"", kBeforeArguments, "}\n</tool_call>",
                   "\n<tool_call>\n{\"name\": \""}},
};

const std::vector<CallMarker> kMistralListMarkers =
    around_objects({{outside, "[TOOL_CALLS]~[~{", frame}, {tail, "]", outside}});
const CallSyntax kMistralList{kMistralListMarkers, {list_after("[TOOL_CALLS]")}};
const CallSyntax kMistralSpacedList{kMistralListMarkers, {list_after("[TOOL_CALLS] ")}};

const std::vector<CallMarker> kGraniteMarkers = around_objects({
    {outside, "<|tool_call|>~[~{", frame},
    {tail, "]", outside},
    {tail, "]~<|/tool_call|>", outside},
});
const CallSyntax kGranite{kGraniteMarkers, {list_after("<|tool_call|>")}};
const CallSyntax kPhi{kGraniteMarkers, {list_after("<|tool_call|>", "]<|/tool_call|>")}};

const CallSyntax kCohere{
    .markers = around_objects({
        {outside, "<|START_ACTION|>~[~{", frame},
        {tail, "]", outside},
        {tail, "]~<|END_ACTION|>", outside},
    }),
    .spellings = {{"<|START_ACTION|>", "[\n    {\"tool_name\": \"", kBeforeParameters, "}", ",\n    {\"tool_name\": \"",
                   "\n]<|END_ACTION|>"}},
};

constexpr CallMarker kPythonTag{outside, "<|python_tag|>~{", frame};
constexpr CallSpelling kBareObject{"", kBeforeName, kBeforeParameters, "}"};
constexpr CallSpelling kTaggedObject{"<|python_tag|>", kBeforeName, kBeforeParameters, "}"};
constexpr CallSpelling kTypedObject{"", R"({"type": "function", "name": ")", kBeforeParameters, "}"};

const CallSyntax kLlama{
    .markers = around_objects({{outside, "{", frame}, kPythonTag, {tail, ";~{", frame}}),
    .spellings = {kBareObject, kTaggedObject, kTypedObject},
    .place = CallPlace::unmarked,
};
const CallSyntax kLlamaWithTag{around_objects({kPythonTag}), {kTaggedObject}, CallPlace::header};
const CallSyntax kPlainJson{around_objects({{outside, "{", frame}}), {kBareObject}, CallPlace::unmarked};

const CallSyntax kMistralArgs{
    .markers =
        {
            {outside, "[TOOL_CALLS]", name},
            {name, "[CALL_ID]", aside},
            {name, "[ARGS]~{", json},
            {aside, "[ARGS]~{", json},
        },
    .spellings = {{"[TOOL_CALLS]", "", "[ARGS]", "", "[TOOL_CALLS]"}},
    .after_object = outside,
};

// The recipient stands before or after the channel. The reply ends with <|call|>.
const CallSyntax kHarmony{
    .markers =
        {
            {outside, "to=functions.", name},
            {name, " ", aside},
            {name, "<|", aside},
            {name, "<|message|>~{", json},
            {aside, "<|message|>~{", json},
            {tail, "<|end|>", outside},
        },
    .spellings =
        {
            {"<|channel|>commentary to=functions.", "", " <|constrain|>json<|message|>"},
            {" to=functions.", "", "<|channel|>commentary json<|message|>"},
        },
    .place = CallPlace::header,
    .after_object = tail,
};

const CallSyntax kGemma4{
    .markers =
        {
            {outside, "<|tool_call>~call:", name},
            {name, "{", gemma},
            {gemma, kGemmaQuote, gemma_string},
            {gemma_string, kGemmaQuote, gemma},
            {gemma, "<tool_call|>", outside},
            {tail, "<tool_call|>", outside},
        },
    .spellings = {{"<|tool_call>", "call:", "", "<tool_call|>", "<|tool_call>call:"}},
    .after_object = tail,
    .gemma_notation = true,
};

// Values are not escaped. So that one may hold its own end tag, the tag counts only together with the next.
const CallSyntax kQwenXml{
    .markers =
        {
            {outside, "<tool_call>~<function=", name},
            {outside, "<function=", name},  // Qwen3-Coder often leaves out the outer tag
            {name, ">~<parameter=", key},
            {name, ">~</function>", tail},
            {key, ">", value},
            {key, ">\n", value},
            {value, "</parameter>~<parameter=", key},
            {value, "\n</parameter>~<parameter=", key},
            {value, "</parameter>~</function>", tail},
            {value, "\n</parameter>~</function>", tail},
            {tail, "<function=", name},
            {tail, "</tool_call>", outside},
        },
    .spellings =
        {
            {"<tool_call>", "\n<function=", ">\n", "</function>\n</tool_call>", "\n<tool_call>\n<function="},
            {"<function=", "", ">\n", "</function>\n</tool_call>", "\n<tool_call>\n<function="},
        },
    .tags = ArgumentTags{"<parameter=", ">", "</parameter>", "\n"},
};

const CallSyntax kGlm{
    .markers =
        {
            {outside, "<tool_call>", name},
            {name, "~<arg_key>", key},
            {name, "~</tool_call>", outside},
            {key, "</arg_key>~<arg_value>", value},
            {value, "</arg_value>~<arg_key>", key},
            {value, "</arg_value>~</tool_call>", outside},
        },
    .spellings = {{"<tool_call>", "", "", "</tool_call>", "<tool_call>"}},
    .tags = ArgumentTags{"<arg_key>", "</arg_key><arg_value>", "</arg_value>"},
};

constexpr auto kSyntaxes = std::to_array<KnownMarkup<const CallSyntax*>>({
    {{"<|channel|>", "functions."}, &kHarmony},
    {{"<|tool_call>"}, &kGemma4},
    {{"<|START_ACTION|>"}, &kCohere},
    {{"[TOOL_CALLS]", "[ARGS]"}, &kMistralArgs},
    {{"[TOOL_CALLS] ["}, &kMistralSpacedList},
    {{"[TOOL_CALLS]"}, &kMistralList},
    {{"<tool_call>", "<arg_key>"}, &kGlm},
    {{"<function=", "<parameter="}, &kQwenXml},
    {{"<tool_call>"}, &kHermes},
    {{"<|/tool|>"}, &kPhi},
    {{"<|tool_call|>"}, &kGranite},
    {{"ipython", R"("parameters")"}, &kLlama},
});

bool resembles_call(const Json& schema) {
  const std::string text = schema.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text.find(R"("parameters":)") != std::string::npos || text.find(R"("arguments":)") != std::string::npos;
}

}  // namespace

const CallSyntax* find_call_syntax(std::string_view template_source) {
  return find_markup<const CallSyntax*>(kSyntaxes, template_source);
}

const CallSyntax* call_syntax_under(const ReplyRules& rules, const CallSyntax* native) {
  if (rules.tools.empty() || rules.choice == ToolChoice::none) return nullptr;
  if (rules.choice == ToolChoice::required) return native != nullptr ? native : &kPlainJson;
  if (native == &kLlama && rules.answer_schema && resembles_call(*rules.answer_schema)) return &kLlamaWithTag;
  return native;
}

bool is_tool_name(std::string_view text) {
  const auto is_allowed = [](unsigned char byte) {
    return byte > ' ' && std::string_view(R"("\<>[]{})").find(static_cast<char>(byte)) == std::string_view::npos;
  };
  return !text.empty() && text.size() <= kMaxToolNameBytes && std::ranges::all_of(text, is_allowed);
}

}  // namespace scoria

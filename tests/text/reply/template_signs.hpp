// What a chat template of each kind mentions, which is all that tells the format of its replies.
#pragma once

#include <array>
#include <string_view>

namespace scoria::test {

inline constexpr std::string_view kHermes = "<think></think><tool_call>";
inline constexpr std::string_view kLlama = R"(ipython "parameters")";
inline constexpr std::string_view kOldMistral = "[TOOL_CALLS] [";
inline constexpr std::string_view kNemo = "[TOOL_CALLS]";
inline constexpr std::string_view kMistral = "[THINK][/THINK][TOOL_CALLS][ARGS]";
inline constexpr std::string_view kXml = "<think></think><tool_call><function=<parameter=";
inline constexpr std::string_view kGlm = "<think></think><tool_call><arg_key>";
inline constexpr std::string_view kGemma = "<|channel>thought<channel|><|tool_call>";
inline constexpr std::string_view kGranite = "<think></think><response></response><|tool_call|>";
inline constexpr std::string_view kPhi = "<|tool|><|/tool|>";
inline constexpr std::string_view kCohere = "<|START_THINKING|><|END_THINKING|><|START_ACTION|>";
inline constexpr std::string_view kHarmony = "functions.<|channel|><|message|>";
inline constexpr std::string_view kNoMarkup = "no markup";

inline constexpr std::array kEveryKindOfTemplate{kHermes, kLlama,   kOldMistral, kNemo,   kMistral, kXml,     kGlm,
                                                 kGemma,  kGranite, kPhi,        kCohere, kHarmony, kNoMarkup};

}  // namespace scoria::test

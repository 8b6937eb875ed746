// What the fuzzers of model files share.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <scoria/error.hpp>
#include <string_view>

#include "formats/model_files.hpp"
#include "fuzz/fuzz.hpp"

namespace scoria {

// Goes on after a refusal, so that one bad part of a model does not hide the others. Returns whether there was none.
template <typename Use>
bool accepts(const Use& use) {
  try {
    use();
    return true;
  } catch (const Error& refusal) {
    expect(std::string_view(refusal.what()).find('\n') == std::string_view::npos, "a refusal is one line");
    return false;
  }
}

// An input of several files has the line "--- NAME" before each. What precedes the first has the empty name.
inline std::map<std::string_view, std::string_view> sections_of(std::string_view input) {
  constexpr std::string_view kMark = "\n--- ";
  std::map<std::string_view, std::string_view> sections;
  for (std::string_view name;;) {
    const std::size_t end = input.find(kMark);
    sections[name] = input.substr(0, end);
    if (end == std::string_view::npos) return sections;
    input.remove_prefix(end + kMark.size());
    name = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(name.size() + 1, input.size()));
  }
}

// Inputs hold only headers, which is where a mutation can matter. This adds zeros for their tensors.
void add_tensor_data(const std::filesystem::path& file);

// Each goes as far with its part of a model as loading and a first request would.
void use_tensors(const ModelFiles& files);
void use_model(const ModelFiles& files);
void use_tokenizer(const ModelFiles& files, std::string_view text);

}  // namespace scoria

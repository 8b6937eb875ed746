#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "text/tokenizer/regex.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// Cuts text into words: the stretches within which BPE may merge.
class PreTokenizer {
 public:
  explicit PreTokenizer(std::span<const pretokenization::Step> steps);

  // `text` is valid UTF-8, and `starts_input` says that nothing came before it. No word is empty.
  void for_each_word(std::string_view text, bool starts_input, const std::function<void(std::string_view)>& use) const;

 private:
  struct CompiledSplit {
    pretokenization::Split rule;
    Regex regex;
  };
  using Step = std::variant<CompiledSplit, pretokenization::MarkSpaces>;

  static void run(std::span<const Step> steps, std::string_view text, bool starts_input,
                  const std::function<void(std::string_view)>& use);

  std::vector<Step> steps_;
};

}  // namespace scoria

// Prompts that ask a model to fill a gap in a file. Their texts never become control tokens.
#pragma once

#include <string>
#include <vector>

#include "api/service.hpp"

namespace scoria::server {

std::vector<TokenId> infill_prompt(const std::string& prefix, const std::string& suffix, const Service& service);

// A gap, and pieces of other files that may help to fill it.
struct EditorView {
  struct Excerpt {
    std::string filename;
    std::string text;
  };

  std::vector<Excerpt> excerpts;  // the oldest first
  std::string prefix;
  std::string suffix;
};

struct FittedPrompt {
  std::vector<TokenId> tokens;
  bool truncated = false;
};

// Leaves out what lies farthest from the gap, until there is room for the reply.
FittedPrompt fit_infill_prompt(const EditorView& view, std::optional<int> max_tokens, const Service& service);

// The tokens that end a task's reply because its prompt has a gap, whoever put that there.
std::vector<TokenId> ends_of_gap(const Task& task, const Service& service);

}  // namespace scoria::server

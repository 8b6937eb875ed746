// Where a model keeps its chat templates.
#pragma once

#include <optional>
#include <string>

#include "text/chat/chat_template.hpp"

namespace scoria {

struct TemplateSources {
  std::optional<std::string> standard;  // the one named "default", or the only one
  std::optional<std::string> tool_use;  // if the model has another for requests with tools
};

TemplateSources read_template_sources(const ModelFiles& files);
SpecialTokenTexts read_special_token_texts(const ModelFiles& files);

}  // namespace scoria

#include "cli/chat_flags.hpp"

#include "base/log.hpp"
#include "cli/file_argument.hpp"

namespace scoria::cli {

Parameters ChatFlags::parameters() {
  return {
      {"--think", &think, "Have the model reason before it answers (default: its template decides)"},
      {"--chat-template", &template_file, "A file of Jinja to use in place of the model's template"},
  };
}

std::optional<std::string> ChatFlags::read_template() const {
  if (!template_file) return std::nullopt;
  return read_file_argument(*template_file);
}

void ChatFlags::warn_unless_heeded(bool has_think_switch) const {
  if (!think || has_think_switch) return;
  log_warning("{} has no effect: the chat template has no switch for reasoning.", *think ? "--think" : "--no-think");
}

}  // namespace scoria::cli

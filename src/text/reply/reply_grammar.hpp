// The replies that a request allows, in the model's own markup.
#pragma once

#include <optional>

#include "text/grammar/grammar.hpp"
#include "text/marked_text.hpp"
#include "text/reply/reply_format.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

// Nothing if the rules need no mask. Rules that cannot be kept are ErrorKind::invalid_argument.
std::optional<Grammar> reply_grammar(ReplyFormat format, const MarkedText& prompt, const ReplyRules& rules);

}  // namespace scoria

// JSON Schema as a grammar. docs/structured-output.md lists the keywords and the limits.
#pragma once

#include <string_view>

#include "base/json_fwd.hpp"
#include "text/grammar/grammar.hpp"
#include "text/grammar/schema/document.hpp"

namespace scoria {

// How a model's family writes values. Gemma 4 has {.quote = "<|\"|>", .bare_keys = true}.
struct JsonDialect {
  std::string_view quote = "\"";  // any other is a marker, and the text between two of them has no escapes
  bool bare_keys = false;         // otherwise they are JSON strings
};

struct SchemaOptions {
  bool strict = false;  // refuse a keyword that cannot be enforced, instead of skipping it
  JsonDialect dialect;
  std::string_view origin = "The schema";       // begins each message
  grammar::SchemaDocument* document = nullptr;  // what "#" means in a $ref, if the schema is a part of a larger one
};

// One value that is valid under the schema, with no white space around it. Refuses a schema that no value satisfies.
Rule json_rule(GrammarBuilder& builder, const Json& schema, const SchemaOptions& options);

}  // namespace scoria

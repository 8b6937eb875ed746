#pragma once

#include <map>
#include <string_view>

#include "base/json_fwd.hpp"
#include "text/grammar/schema/document.hpp"
#include "text/reply/json_types.hpp"

namespace scoria {

// What a tool's schema says of its parameters, for the syntaxes in which a string looks like any other value. It
// remembers its answers, since many parameters may refer to one large part. So each `schema` must lie within the
// tool's.
class ToolSchema {
 public:
  explicit ToolSchema(const Json& parameters) : document_(parameters) {}

  grammar::SchemaDocument& document() { return document_; }

  // What `schema` refers to by "$ref", or else itself.
  const Json& referred(const Json& schema, int depth = 0);

  // These give all types where the schema does not say.
  JsonTypes allowed_types(const Json& schema, int depth = 0);
  JsonTypes parameter_types(std::string_view key);

 private:
  JsonTypes types_of_branches(const Json& schema, int depth);

  grammar::SchemaDocument document_;
  std::map<const Json*, const Json*> referred_;
  std::map<const Json*, JsonTypes> types_;
};

}  // namespace scoria

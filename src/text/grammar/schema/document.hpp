#pragma once

#include <string_view>
#include <unordered_map>

#include "base/json_fwd.hpp"

namespace scoria::grammar {

// Follows references within one schema. The JSON library would search "$defs" from its start for each.
class SchemaDocument {
 public:
  // `root` must outlive it.
  explicit SchemaDocument(const Json& root) : root_(root) {}

  const Json& root() const { return root_; }

  // What a "$ref" such as "#/$defs/a%20b" leads to. Null if that is nothing, or no schema.
  const Json* find(std::string_view reference);

 private:
  const Json* child(const Json& parent, std::string_view name);

  const Json& root_;
  std::unordered_map<const Json*, std::unordered_map<std::string_view, const Json*>> members_;  // by object and key
};

}  // namespace scoria::grammar

#include "text/reply/tool_schema.hpp"

#include <string>

#include "base/json.hpp"

namespace scoria {
namespace {

constexpr int kMaxDepth = 256;  // of references and unions that are followed

const Json* member(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

void add_type(const Json& name, JsonTypes& types) {
  types.string |= name == "string";
  types.null |= name == "null";
  types.boolean |= name == "boolean";
  types.number |= name == "number" || name == "integer";
  types.container |= name == "array" || name == "object";
}

// Whether the schema names its types or its values.
bool add_own_types(const Json& schema, JsonTypes& types) {
  if (const Json* constant = member(schema, "const")) {
    add_type(constant->type_name(), types);
  } else if (const Json* values = member(schema, "enum")) {
    for (const Json& value : *values) add_type(value.type_name(), types);
  } else if (const Json* names = member(schema, "type")) {
    for (const Json& name : *names) add_type(name, types);  // a lone value iterates as itself
  } else {
    return false;
  }
  return true;
}

}  // namespace

const Json& ToolSchema::referred(const Json& schema, int depth) {
  const auto [entry, is_new] = referred_.try_emplace(&schema, &schema);  // where a circle of references ends
  const Json* reference = is_new && depth < kMaxDepth ? member(schema, "$ref") : nullptr;
  if (reference != nullptr && reference->is_string()) {
    const Json* target = document_.find(reference->get_ref<const std::string&>());
    if (target != nullptr) entry->second = &referred(*target, depth + 1);
  }
  return *entry->second;
}

JsonTypes ToolSchema::allowed_types(const Json& schema, int depth) {
  const Json& target = referred(schema);
  const auto [entry, is_new] = types_.try_emplace(&target, kAnyJsonType);  // what a circle of unions allows
  if (!is_new || depth == kMaxDepth) return entry->second;
  JsonTypes types;
  if (!add_own_types(target, types)) types = types_of_branches(target, depth);
  if (types != JsonTypes()) entry->second = types;
  return entry->second;
}

JsonTypes ToolSchema::types_of_branches(const Json& schema, int depth) {
  JsonTypes types;
  for (const std::string_view keyword : {"anyOf", "oneOf", "allOf"}) {
    const Json* branches = member(schema, keyword);
    if (branches == nullptr) continue;
    for (const Json& branch : *branches) types |= allowed_types(branch, depth + 1);
  }
  return types;
}

JsonTypes ToolSchema::parameter_types(std::string_view key) {
  const Json& object = referred(document_.root());
  const Json* properties = member(object, "properties");
  const Json* schema = properties != nullptr ? member(*properties, key) : nullptr;
  if (schema == nullptr) schema = member(object, "additionalProperties");
  return schema != nullptr ? allowed_types(*schema) : kAnyJsonType;
}

}  // namespace scoria

#include "text/reply/parameter_types.hpp"

#include <string>
#include <vector>

#include "base/json.hpp"

namespace scoria {
namespace {

// References may run in circles.
constexpr int kMaxSchemasVisited = 256;

const Json* member(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

// Null if it leads nowhere.
const Json* follow(const Json& reference, const Json& root) {
  const auto* text = reference.get_ptr<const std::string*>();
  if (text == nullptr || !text->starts_with('#')) return nullptr;
  try {
    return &root.at(Json::json_pointer(text->substr(1)));
  } catch (const Json::exception&) {
    return nullptr;
  }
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

const Json& referred_schema(const Json& schema, const Json& root) {
  const Json* current = &schema;
  for (int visited = 0; visited < kMaxSchemasVisited; ++visited) {
    const Json* reference = member(*current, "$ref");
    const Json* target = reference != nullptr ? follow(*reference, root) : nullptr;
    if (target == nullptr) break;
    current = target;
  }
  return *current;
}

JsonTypes allowed_types(const Json& schema, const Json& root) {
  JsonTypes types;
  std::vector<const Json*> pending{&schema};
  for (int visited = 0; !pending.empty(); ++visited) {
    if (visited == kMaxSchemasVisited) return kAnyJsonType;
    const Json& current = referred_schema(*pending.back(), root);
    pending.pop_back();
    if (add_own_types(current, types)) continue;
    const std::size_t others = pending.size();
    for (const std::string_view keyword : {"anyOf", "oneOf", "allOf"}) {
      const Json* branches = member(current, keyword);
      if (branches == nullptr) continue;
      if (branches->size() > kMaxSchemasVisited) return kAnyJsonType;
      for (const Json& branch : *branches) pending.push_back(&branch);
    }
    if (pending.size() == others) return kAnyJsonType;
  }
  return types == JsonTypes() ? kAnyJsonType : types;
}

JsonTypes parameter_types(const Json* parameters, std::string_view key) {
  if (parameters == nullptr) return kAnyJsonType;
  const Json& object = referred_schema(*parameters, *parameters);
  const Json* properties = member(object, "properties");
  const Json* schema = properties != nullptr ? member(*properties, key) : nullptr;
  if (schema == nullptr) schema = member(object, "additionalProperties");
  return schema != nullptr ? allowed_types(*schema, *parameters) : kAnyJsonType;
}

}  // namespace scoria

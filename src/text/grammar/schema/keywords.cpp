#include "text/grammar/schema/keywords.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/json.hpp"

namespace scoria::grammar {
namespace {

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, Types>>({
    {"null", kNull},
    {"boolean", kBoolean},
    {"integer", kInteger},
    {"number", kNumber},
    {"string", kString},
    {"array", kArray},
    {"object", kObject},
});

// None for anything but a type's name.
Types named_type(const Json& name) {
  for (const auto& [known, types] : kTypeNames) {
    if (name.is_string() && name.get_ref<const std::string&>() == known) return types;
  }
  return 0;
}

bool is_schema(const Json& value) {
  return value.is_object() || value.is_boolean();
}

bool holds_schemas(const Json& value) {
  return std::all_of(value.begin(), value.end(), is_schema);
}

using Form = Keyword::Form;

constexpr Form kAnything{"anything", [](const Json&) { return true; }};
constexpr Form kText{"a string", [](const Json& value) { return value.is_string(); }};
constexpr Form kList{"a list", [](const Json& value) { return value.is_array(); }};
constexpr Form kAmount{"a number", [](const Json& value) { return value.is_number(); }};
constexpr Form kAmountOrFlag{"a number", [](const Json& value) { return value.is_number() || value.is_boolean(); }};
constexpr Form kCount{"a whole number from 0 up",
                      [](const Json& value) { return type_of(value) == kInteger && value.get<double>() >= 0; }};
constexpr Form kSchema{"a schema", is_schema};
constexpr Form kSchemaList{"a list of schemas",
                           [](const Json& value) { return value.is_array() && holds_schemas(value); }};
constexpr Form kSchemaOrList{"a schema",
                             [](const Json& value) { return is_schema(value) || kSchemaList.holds_for(value); }};
constexpr Form kSchemaMap{"an object of schemas",
                          [](const Json& value) { return value.is_object() && holds_schemas(value); }};
constexpr Form kNames{"a list of strings", [](const Json& value) {
                        return value.is_array() && std::all_of(value.begin(), value.end(), kText.holds_for);
                      }};
constexpr Form kTypes{"the name of a JSON type, or a list of them", [](const Json& value) {
                        return value.is_array() ? std::all_of(value.begin(), value.end(), named_type)
                                                : named_type(value) != 0;
                      }};

// Lists in "items" and flags in "exclusiveMinimum" are from older drafts, which zod and OpenAPI still write.
constexpr auto kKeywords = std::to_array<Keyword>({
    {"$ref", &kText},
    {"allOf", &kSchemaList},
    {"anyOf", &kSchemaList},
    {"oneOf", &kSchemaList},
    {"type", &kTypes},
    {"enum", &kList},
    {"const", &kAnything},
    {"minimum", &kAmount},
    {"maximum", &kAmount},
    {"exclusiveMinimum", &kAmountOrFlag},
    {"exclusiveMaximum", &kAmountOrFlag},
    {"multipleOf", &kAmount},
    {"minLength", &kCount},
    {"maxLength", &kCount},
    {"pattern", &kText},
    {"format", &kText},
    {"items", &kSchemaOrList},
    {"prefixItems", &kSchemaList},
    {"additionalItems", &kSchema},
    {"minItems", &kCount},
    {"maxItems", &kCount},
    {"properties", &kSchemaMap},
    {"required", &kNames},
    {"additionalProperties", &kSchema},
    {"propertyNames", &kSchema},
    {"minProperties", &kCount},
    {"maxProperties", &kCount},
    {.name = "not"},
    {.name = "if"},
    {.name = "$dynamicRef"},
    {.name = "$recursiveRef"},
    {.name = "uniqueItems", .affects = kArray},
    {.name = "contains", .affects = kArray},
    {.name = "unevaluatedItems", .affects = kArray},
    {.name = "patternProperties", .affects = kObject},
    {.name = "dependencies", .affects = kObject},
    {.name = "dependentRequired", .affects = kObject},
    {.name = "dependentSchemas", .affects = kObject},
    {.name = "unevaluatedProperties", .affects = kObject},
});

}  // namespace

Types type_of(const Json& value) {
  if (value.is_number()) return value.get<double>() == std::trunc(value.get<double>()) ? kInteger : kFraction;
  return named_type(value.type_name());
}

Types named_types(const Json& names) {
  Types types = 0;
  for (const Json& name : names) types |= named_type(name);  // a string is a list of itself
  return types;
}

const Keyword* find_keyword(std::string_view name) {
  const auto* found = std::ranges::find(kKeywords, name, &Keyword::name);
  return found == kKeywords.end() ? nullptr : found;
}

}  // namespace scoria::grammar

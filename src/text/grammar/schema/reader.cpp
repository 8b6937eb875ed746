#include "text/grammar/schema/reader.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::grammar {
namespace {

constexpr int kMaxDepth = 64;

// Searched for only when there is a fault to report.
std::optional<Json::json_pointer> path_to(const Json& wanted, const Json& within) {
  if (&wanted == &within) return Json::json_pointer();
  if (!within.is_structured()) return std::nullopt;
  for (const auto& item : within.items()) {
    if (const auto path = path_to(wanted, item.value())) return Json::json_pointer() / item.key() / *path;
  }
  return std::nullopt;
}

bool is_combinator(std::string_view keyword) {
  return keyword == "$ref" || keyword == "allOf" || keyword == "anyOf" || keyword == "oneOf";
}

// zod writes {"not": {}} for a value that must be absent.
bool forbids_all(const Json& schema) {
  if (schema.is_boolean()) return !schema.get<bool>();
  const auto negated = schema.find("not");
  return negated != schema.end() && (*negated == true || *negated == Json::object());
}

// A schema that only this array or object satisfies.
Json schema_of(const Json& value) {
  Json schema{{"type", value.type_name()}, {value.is_array() ? "maxItems" : "maxProperties", value.size()}};
  if (value.is_array()) schema["minItems"] = value.size();
  for (const auto& item : value.items()) {
    Json constant = Json::object({{"const", item.value()}});
    if (value.is_array()) {
      schema["prefixItems"].push_back(std::move(constant));
    } else {
      schema["required"].push_back(item.key());
      // Appended without a search for the key, which would take quadratic time.
      Json& properties = schema.emplace("properties", Json::object()).first.value();
      properties.get_ref<Json::object_t&>().emplace_back(item.key(), std::move(constant));
    }
  }
  return schema;
}

Json schema_of_any(const Json& values) {
  Json options = Json::array();
  Json scalars = Json::array();
  for (const Json& value : values) {
    (value.is_structured() ? options : scalars).push_back(value.is_structured() ? schema_of(value) : value);
  }
  options.push_back(Json::object({{"enum", std::move(scalars)}}));
  return Json::object({{"anyOf", std::move(options)}});
}

}  // namespace

Conjunction SchemaReader::conjoin(const Schemas& schemas, Conjunction conjunction) {
  spend(conjunction.schemas.size() + conjunction.undecided.size());
  std::set<const Json*> added;
  for (const Json* schema : schemas) add(*schema, conjunction, added, 0);
  return conjunction;
}

Conjunction SchemaReader::decide(Conjunction conjunction, const Json& option) {
  conjunction.undecided.erase(conjunction.undecided.begin());
  return conjoin({&option}, std::move(conjunction));
}

void SchemaReader::add(const Json& schema, Conjunction& conjunction, std::set<const Json*>& added, int depth) {
  check_depth(depth);
  spend(1 + schema.size() + conjunction.schemas.size() + conjunction.undecided.size());
  conjunction.impossible |= forbids_all(schema);
  if (!schema.is_object() || added.contains(&schema)) return;

  const auto add_once = [](auto& list, const auto& item) {
    if (std::ranges::find(list, item) == list.end()) list.push_back(item);
  };
  const auto add_part = [&](const Json& part) { add(part, conjunction, added, depth + 1); };
  for (const auto& item : schema.items()) {
    const Keyword* keyword = find_keyword(item.key());
    if (keyword == nullptr) continue;
    if (!is_combinator(keyword->name)) {
      add_once(conjunction.schemas, &schema);
    } else if (find(schema, keyword->name) == nullptr) {
      continue;
    } else if (keyword->name == "allOf") {
      std::for_each(item.value().begin(), item.value().end(), add_part);
    } else if (keyword->name != "$ref") {
      add_once(conjunction.undecided, Conjunction::Alternatives{&schema, &item.value(), keyword->name == "oneOf"});
    } else if (const Json* target = resolve(schema, item.value().get_ref<const std::string&>())) {
      add_part(*target);
    }
  }
  for (const Json* part : spelled_out(schema)) add_part(*part);
  added.insert(&schema);  // only now, so that a circle of references meets the limit on depth
}

const Json* SchemaReader::resolve(const Json& schema, const std::string& reference) {
  spend(reference.size());
  if (const Json* target = document_.find(reference)) return target;
  skip(schema, "$ref", fmt::format("{} is not the path of a schema in this document", in_quotes(reference)));
  return nullptr;
}

// An array or object in "const" or "enum" is turned into a schema, which then merges with the others like any.
Schemas SchemaReader::spelled_out(const Json& schema) {
  Schemas parts;
  for (const std::string_view keyword : {"const", "enum"}) {
    const Json* value = find(schema, keyword);
    if (value == nullptr || !value->is_structured()) continue;
    spend(value->size());
    if (keyword == "enum" && std::none_of(value->begin(), value->end(), std::mem_fn(&Json::is_structured))) continue;
    const auto [entry, is_new] = spelled_out_.try_emplace(value);
    if (is_new) {
      spend(value->dump().size());
      entry->second = keyword == "enum" ? schema_of_any(*value) : schema_of(*value);
    }
    parts.push_back(&entry->second);
  }
  return parts;
}

const Json* SchemaReader::find(const Json& schema, std::string_view keyword) {
  spend(1 + schema.size() / 8);  // comparing a key is quick
  const auto value = schema.find(keyword);
  if (value == schema.end()) return nullptr;
  spend(value->size());
  const Keyword::Form& form = *find_keyword(keyword)->form;
  if (form.holds_for(*value)) return &*value;
  skip(schema, keyword, fmt::format("it must be {}", form.description));
  return nullptr;
}

void SchemaReader::skip(const Json& schema, std::string_view keyword, std::string_view reason) const {
  if (!strict()) return;
  std::optional<Json::json_pointer> path = path_to(schema, document_.root());
  if (!path) path = path_to(schema, own_document_.root());
  refuse(fmt::format("has \"{}\" at {}, which cannot be enforced: {}. Change it, or turn strict off", keyword,
                     in_quotes("#" + path.value_or(Json::json_pointer()).to_string()), reason));
}

void SchemaReader::skip_unsupported(const Conjunction& conjunction, Types types) const {
  for (const Json* schema : conjunction.schemas) {
    for (const auto& item : schema->items()) {
      const Keyword* keyword = find_keyword(item.key());
      if (keyword == nullptr || keyword->form != nullptr || (keyword->affects & types) == 0) continue;
      if (keyword->name != "uniqueItems" || item.value() != false) skip(*schema, keyword->name, "it is not supported");
    }
  }
}

void SchemaReader::check_depth(int depth) const {
  if (depth <= kMaxDepth) return;
  refuse(
      fmt::format("nests $ref, allOf, anyOf and oneOf more than {} deep, or in a circle. Refer back only from "
                  "within a property or an item",
                  kMaxDepth));
}

void SchemaReader::refuse(std::string_view fault) const {
  fail(ErrorKind::invalid_argument, "{} {}.", options_.origin, fault);
}

}  // namespace scoria::grammar

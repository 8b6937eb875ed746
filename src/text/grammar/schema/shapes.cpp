#include "text/grammar/schema/shapes.hpp"

#include <algorithm>
#include <set>

#include "text/grammar/pattern.hpp"
#include "text/grammar/schema/numbers.hpp"
#include "text/grammar/schema/string_formats.hpp"

namespace scoria::grammar {
namespace {

const Json kNoValue = false;

const std::string& text_of(const Json& value) {
  return value.get_ref<const std::string&>();
}

// Equal for equal scalars, such as 1 and 1.0.
std::string identity(const Json& scalar) {
  return scalar.is_number() ? decimal_text(scalar) : scalar.dump();
}

// The first schema that has the keyword.
const Json* holder(const Conjunction& conjunction, std::string_view keyword) {
  const auto found = std::ranges::find_if(conjunction.schemas, [&](auto* schema) { return schema->contains(keyword); });
  return found == conjunction.schemas.end() ? nullptr : *found;
}

}  // namespace

Types Shapes::types(const Conjunction& conjunction) {
  Types types = conjunction.impossible ? Types{0} : Types{kAnyType};
  for (const Json* schema : conjunction.schemas) {
    if (const Json* names = reader_.find(*schema, "type")) types &= named_types(*names);
  }
  return types;
}

Types Shapes::written_types(const Conjunction& conjunction) {
  const bool implies_object = holder(conjunction, "properties") != nullptr && holder(conjunction, "type") == nullptr &&
                              holder(conjunction, "enum") == nullptr && holder(conjunction, "const") == nullptr;
  return types(conjunction) & (implies_object ? kObject : kAnyType);
}

std::optional<std::vector<const Json*>> Shapes::values(const Conjunction& conjunction) {
  std::optional<std::vector<const Json*>> values;
  const auto keep_only = [&](const std::vector<const Json*>& listed) {
    // The reader has made schemas of lists with arrays and objects.
    if (std::ranges::any_of(listed, &Json::is_structured)) return;
    std::set<std::string> identities;
    for (const Json* value : listed) reader_.spend(identities.insert(identity(*value)).first->size());
    if (!values) values = listed;
    std::erase_if(*values, [&](const Json* value) { return !identities.contains(identity(*value)); });
  };
  for (const Json* schema : conjunction.schemas) {
    if (const Json* constant = reader_.find(*schema, "const")) keep_only({constant});
    if (const Json* list = reader_.find(*schema, "enum")) {
      std::vector<const Json*> listed;
      for (const Json& value : *list) listed.push_back(&value);
      keep_only(listed);
    }
  }
  if (values) std::erase_if(*values, [&](const Json* value) { return !admits(conjunction, *value); });
  return values;
}

// By all keywords but "enum" and "const".
bool Shapes::admits(const Conjunction& conjunction, const Json& scalar) {
  if ((types(conjunction) & type_of(scalar)) == 0) return false;
  if (scalar.is_number()) return numbers_among(any_text(), conjunction)->matches(code_points(decimal_text(scalar)));
  if (!scalar.is_string()) return true;
  const std::u32string text = code_points(text_of(scalar));
  const auto [min, max] = bounds(conjunction, "minLength", "maxLength");
  return text.size() >= min && text.size() <= max && strings_among(any_text(), conjunction)->matches(text);
}

Text Shapes::number(const Conjunction& conjunction, Types types) {
  if ((types & kFraction) == 0) return Text(numbers_among(integer_syntax(), conjunction));
  const SharedAutomaton decimals = numbers_among(decimal_syntax(), conjunction);
  return Text(decimals == decimal_syntax() ? number_syntax() : decimals);
}

Text Shapes::string(const Conjunction& conjunction, const TextStyle& style) {
  const SharedAutomaton strings = strings_among(style.texts, conjunction);
  const Bounds length = bounds(conjunction, "minLength", "maxLength");
  try {
    return {strings, style.form, length, budget_};
  } catch (const Error& error) {
    const std::string_view keyword = length.min > 0 ? "minLength" : "maxLength";
    reader_.skip(*holder(conjunction, keyword), keyword, error.what());
    return Text(strings, style.form);
  }
}

ArrayShape Shapes::array(const Conjunction& conjunction) {
  ArrayShape shape{.count = bounds(conjunction, "minItems", "maxItems")};
  for (const Json* schema : conjunction.schemas) {
    const Json* first = reader_.find(*schema, "prefixItems");
    const Json* others = reader_.find(*schema, "items");
    if (others != nullptr && others->is_array())
      first = std::exchange(others, reader_.find(*schema, "additionalItems"));
    const std::size_t listed = first != nullptr ? first->size() : 0;

    reader_.spend(std::max(listed, shape.first_items.size()) * conjunction.schemas.size());
    shape.first_items.resize(std::max(listed, shape.first_items.size()), shape.other_items);
    for (std::size_t i = 0; i < shape.first_items.size(); ++i) {
      if (const Json* item = i < listed ? &(*first)[i] : others) shape.first_items[i].push_back(item);
    }
    if (others != nullptr) shape.other_items.push_back(others);
  }
  return shape;
}

ObjectShape Shapes::object(const Conjunction& conjunction, const TextStyle& key_style) {
  ObjectShape shape{.count = bounds(conjunction, "minProperties", "maxProperties")};
  std::map<std::string, std::size_t> indexes;
  const auto property = [&](const std::string& name) -> ObjectShape::Property& {
    reader_.spend(name.size() + conjunction.schemas.size());
    const auto [entry, is_new] = indexes.try_emplace(name, shape.properties.size());
    return is_new ? shape.properties.emplace_back(ObjectShape::Property{name}) : shape.properties[entry->second];
  };
  Schemas name_schemas;
  for (const Json* schema : conjunction.schemas) {
    if (const Json* names = reader_.find(*schema, "propertyNames")) name_schemas.push_back(names);
    if (const Json* properties = reader_.find(*schema, "properties")) {
      for (const auto& item : properties->items()) property(item.key());
    }
  }
  for (const Json* schema : conjunction.schemas) {
    if (const Json* required = reader_.find(*schema, "required")) {
      for (const Json& name : *required) property(text_of(name)).required = true;
    }
  }

  const Conjunction names = reader_.conjoin(name_schemas);
  const std::optional<std::vector<const Json*>> only_names = values(names);
  std::set<std::string> allowed_names;
  for (const Json* name : only_names.value_or(std::vector<const Json*>())) {
    if (name->is_string()) allowed_names.insert(property(text_of(*name)).name);
  }
  for (const Json* schema : conjunction.schemas) add_property_schemas(*schema, indexes, shape);
  for (auto& [name, schemas, required] : shape.properties) {
    if (only_names ? !allowed_names.contains(name) : !admits(names, name)) schemas.push_back(&kNoValue);
  }

  // A model that does not see the schema would fill an object with keys of its own, so they have to be asked for.
  const bool invites_others = holder(conjunction, "properties") == nullptr ||
                              holder(conjunction, "additionalProperties") != nullptr ||
                              holder(conjunction, "patternProperties") != nullptr || shape.count.min > indexes.size();
  if (!names.undecided.empty()) {
    reader_.skip(*holder(conjunction, "propertyNames"), "propertyNames", "it has alternatives");
  }
  reader_.skip_unsupported(names, kString);
  if (invites_others && !only_names && !reader_.conjoin(shape.other_values).impossible) {
    shape.other_keys = unlisted_keys(conjunction, names, key_style);
  }
  return shape;
}

void Shapes::add_property_schemas(const Json& schema, const std::map<std::string, std::size_t>& indexes,
                                  ObjectShape& shape) {
  // Which properties are additional depends on the patterns, which are skipped.
  const Json* others = schema.contains("patternProperties") ? nullptr : reader_.find(schema, "additionalProperties");
  if (others != nullptr) shape.other_values.push_back(others);
  Schemas by_index(shape.properties.size(), others);
  if (const Json* properties = reader_.find(schema, "properties")) {
    for (const auto& item : properties->items()) by_index[indexes.at(item.key())] = &item.value();
  }
  reader_.spend(by_index.size());
  for (std::size_t i = 0; i < by_index.size(); ++i) {
    if (by_index[i] != nullptr) shape.properties[i].schemas.push_back(by_index[i]);
  }
}

std::optional<Text> Shapes::unlisted_keys(const Conjunction& conjunction, const Conjunction& names,
                                          const TextStyle& style) {
  if ((types(names) & kString) == 0) return std::nullopt;
  Text keys = string(names, style);
  if (keys.is_endless()) return keys;
  reader_.skip(*holder(conjunction, "propertyNames"), "propertyNames", "it limits the length of names");
  return Text(style.texts, style.form);
}

Bounds Shapes::bounds(const Conjunction& conjunction, std::string_view min_keyword, std::string_view max_keyword) {
  // No reply gets as far as the counts that are cut down here.
  const auto count = [](const Json& value, double most) {
    return static_cast<std::uint32_t>(std::min(value.get<double>(), most));
  };
  Bounds bounds;
  for (const Json* schema : conjunction.schemas) {
    if (const Json* min = reader_.find(*schema, min_keyword)) bounds.min = std::max(bounds.min, count(*min, 1U << 31U));
    if (const Json* max = reader_.find(*schema, max_keyword)) bounds.max = count(*max, bounds.max);
  }
  return bounds;
}

SharedAutomaton Shapes::numbers_among(SharedAutomaton numbers, const Conjunction& conjunction) {
  for (const Json* schema : conjunction.schemas) {
    const auto apply = [&](std::string_view keyword, const Json* value) {
      if (value == nullptr || !value->is_number()) return;
      numbers = narrowed(numbers, *schema, keyword, *value, [&] { return number_condition(keyword, *value, budget_); });
    };
    for (const auto& [inclusive, exclusive] :
         {std::pair("minimum", "exclusiveMinimum"), {"maximum", "exclusiveMaximum"}}) {
      const Json* exclusive_value = reader_.find(*schema, exclusive);
      apply(exclusive_value != nullptr && *exclusive_value == true ? exclusive : inclusive,
            reader_.find(*schema, inclusive));
      apply(exclusive, exclusive_value);
    }
    apply("multipleOf", reader_.find(*schema, "multipleOf"));
  }
  return numbers;
}

SharedAutomaton Shapes::strings_among(SharedAutomaton strings, const Conjunction& conjunction) {
  for (const Json* schema : conjunction.schemas) {
    for (const std::string_view keyword : {"format", "pattern"}) {
      const Json* value = reader_.find(*schema, keyword);
      if (value == nullptr) continue;
      strings = narrowed(strings, *schema, keyword, *value, [&] {
        return compile_pattern(keyword == "format" ? format_pattern(text_of(*value)) : text_of(*value), budget_);
      });
    }
  }
  return strings;
}

// Those of the texts that meet the keyword's condition, or all if it is skipped.
SharedAutomaton Shapes::narrowed(SharedAutomaton texts, const Json& schema, std::string_view keyword, const Json& value,
                                 const std::function<Automaton()>& condition) {
  const Workspace::Condition key{texts, std::string(keyword) + value.dump()};
  reader_.spend(key.second.size() / 8);
  if (const auto known = narrowed_.find(key); known != narrowed_.end()) return known->second;
  if (skipped_.contains(key)) return texts;
  try {
    const auto meeting = std::make_shared<const Automaton>(intersection(*texts, condition(), budget_));
    return narrowed_[key] = meeting;
  } catch (const Error& error) {
    reader_.skip(schema, keyword, error.what());
  }
  skipped_.insert(key);
  return texts;
}

}  // namespace scoria::grammar

// Merges what the schemas of a conjunction say about the values of each type.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "text/grammar/schema/reader.hpp"
#include "text/grammar/text.hpp"

namespace scoria::grammar {

// How a dialect writes strings, or keys.
struct TextStyle {
  SharedAutomaton texts = any_text();
  Text::Form form = Text::Form::json_string;
};

struct ArrayShape {
  std::vector<Schemas> first_items;
  Schemas other_items;
  Bounds count;
};

struct ObjectShape {
  struct Property {
    std::string name;
    Schemas schemas;
    bool required = false;
  };

  std::vector<Property> properties;
  std::optional<Text> other_keys;  // none if only the properties are written
  Schemas other_values;
  Bounds count;
};

// Looks at a conjunction's `schemas` alone.
class Shapes {
 public:
  Shapes(SchemaReader& reader, Workspace& workspace)
      : reader_(reader), budget_(workspace.automaton_budget()), narrowed_(workspace.narrowed()) {}

  Types types(const Conjunction& conjunction);

  // As types(), but "properties" without a "type" is taken to ask for an object.
  Types written_types(const Conjunction& conjunction);

  // If "enum" or "const" lists scalars: those that satisfy all other keywords too.
  std::optional<std::vector<const Json*>> values(const Conjunction& conjunction);

  Text number(const Conjunction& conjunction, Types types);
  Text string(const Conjunction& conjunction, const TextStyle& style);
  ArrayShape array(const Conjunction& conjunction);
  ObjectShape object(const Conjunction& conjunction, const TextStyle& key_style);

 private:
  Bounds bounds(const Conjunction& conjunction, std::string_view min_keyword, std::string_view max_keyword);
  SharedAutomaton numbers_among(SharedAutomaton numbers, const Conjunction& conjunction);
  SharedAutomaton strings_among(SharedAutomaton strings, const Conjunction& conjunction);
  SharedAutomaton narrowed(SharedAutomaton texts, const Json& schema, std::string_view keyword, const Json& value,
                           const std::function<Automaton()>& condition);
  bool admits(const Conjunction& conjunction, const Json& scalar);
  void add_property_schemas(const Json& schema, const std::map<std::string, std::size_t>& indexes, ObjectShape& shape);
  std::optional<Text> unlisted_keys(const Conjunction& conjunction, const Conjunction& names, const TextStyle& style);

  SchemaReader& reader_;
  Budget& budget_;
  std::map<Workspace::Condition, SharedAutomaton>& narrowed_;
  std::set<Workspace::Condition> skipped_;  // not shared, since the next schema may be strict
};

}  // namespace scoria::grammar

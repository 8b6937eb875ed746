#include "text/grammar/json_schema.hpp"

#include <map>
#include <utility>
#include <vector>

#include "text/grammar/schema/json_syntax.hpp"
#include "text/grammar/schema/overlap.hpp"

namespace scoria::grammar {
namespace {

// A character of an enum becomes a state, which takes far more memory than any other step does.
constexpr std::size_t kStepsPerEnumCharacter = 10;

const Json kNullValue = nullptr;
const Json kTrue = true;
const Json kFalse = false;

class SchemaCompiler {
 public:
  SchemaCompiler(GrammarBuilder& builder, const Json& schema, const SchemaOptions& options)
      : builder_(builder),
        schema_(schema),
        reader_(schema, options, builder.workspace()),
        shapes_(reader_, builder.workspace()),
        syntax_(builder, options.dialect) {}

  Rule compile() {
    if (!schema_.is_object() && !schema_.is_boolean()) reader_.refuse("is not a JSON Schema. Give an object");
    const Rule root = rule_for({&schema_});
    while (!undefined_.empty()) {
      const auto [conjunction, rule] = undefined_.back();
      undefined_.pop_back();
      builder_.rules().define(rule, Choice{forms_of(*conjunction)});
    }
    builder_.rules().settle();
    if (!builder_.rules().can_match(root)) {
      reader_.refuse("allows no value that can be written. Look for keywords that contradict each other");
    }
    return root;
  }

 private:
  Rule rule_for(const Schemas& schemas) { return rule_for(reader_.conjoin(schemas), 0); }

  // Values within values are left for later, so neither deep nor recursive schemas make this recurse.
  Rule rule_for(const Conjunction& conjunction, int depth) {
    if (const auto known = rules_.find(conjunction); known != rules_.end()) return known->second;
    if (conjunction.undecided.empty()) {
      const auto entry = rules_.emplace(conjunction, builder_.rules().declare()).first;
      undefined_.emplace_back(&entry->first, entry->second);
      return entry->second;
    }
    reader_.check_depth(depth);
    const Conjunction::Alternatives& alternatives = conjunction.undecided.front();
    std::vector<Rule> options;
    for (const Json& option : *alternatives.options) {
      const Conjunction decided = reader_.decide(conjunction, option);
      if (alternatives.exclusive && reader_.strict()) check_exclusive(decided, option, alternatives);
      options.push_back(rule_for(decided, depth + 1));
    }
    return rules_[conjunction] = builder_.choice(std::move(options));
  }

  void check_exclusive(const Conjunction& decided, const Json& option, const Conjunction::Alternatives& alternatives) {
    for (const Json& other : *alternatives.options) {
      if (&other == &option || !may_overlap(decided, other, reader_, shapes_)) continue;
      reader_.skip(*alternatives.schema, "oneOf", "a value may match two of its options, which anyOf would allow");
    }
  }

  // A rule for each type that the value may have.
  std::vector<Rule> forms_of(const Conjunction& conjunction) {
    const Types types = shapes_.written_types(conjunction);
    reader_.skip_unsupported(conjunction, types);
    if (const auto values = shapes_.values(conjunction)) {
      for (const Json* value : *values) reader_.spend(kStepsPerEnumCharacter * value->dump().size());
      return {syntax_.scalars(*values)};
    }
    std::vector<Rule> forms;
    if ((types & kNull) != 0) forms.push_back(syntax_.scalars({&kNullValue}));
    if ((types & kBoolean) != 0) forms.push_back(syntax_.scalars({&kTrue, &kFalse}));
    if ((types & kNumber) != 0) forms.push_back(syntax_.text(shapes_.number(conjunction, types)));
    if ((types & kString) != 0) forms.push_back(syntax_.string(shapes_.string(conjunction, syntax_.string_style())));
    if ((types & kArray) != 0) forms.push_back(array(shapes_.array(conjunction)));
    if ((types & kObject) != 0) forms.push_back(object(shapes_.object(conjunction, syntax_.key_style())));
    return forms;
  }

  Rule array(const ArrayShape& shape) {
    std::vector<Rule> first_items;
    first_items.reserve(shape.first_items.size());
    for (const Schemas& item : shape.first_items) first_items.push_back(rule_for(item));
    return syntax_.array(first_items, rule_for(shape.other_items), shape.count);
  }

  Rule object(const ObjectShape& shape) {
    std::vector<Rule> values;
    values.reserve(shape.properties.size());
    for (const ObjectShape::Property& property : shape.properties) values.push_back(rule_for(property.schemas));
    return syntax_.object(shape, values, rule_for(shape.other_keys ? shape.other_values : Schemas{&kFalse}));
  }

  GrammarBuilder& builder_;
  const Json& schema_;
  SchemaReader reader_;
  Shapes shapes_;
  JsonSyntax syntax_;
  std::map<Conjunction, Rule> rules_;
  std::vector<std::pair<const Conjunction*, Rule>> undefined_;
};

}  // namespace
}  // namespace scoria::grammar

namespace scoria {

Rule json_rule(GrammarBuilder& builder, const Json& schema, const SchemaOptions& options) {
  return grammar::SchemaCompiler(builder, schema, options).compile();
}

}  // namespace scoria

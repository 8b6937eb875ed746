#include "text/grammar/schema/overlap.hpp"

#include <algorithm>
#include <set>

namespace scoria::grammar {
namespace {

// What tells options apart lies near the top.
constexpr int kMaxLevels = 6;

struct Search {
  // Whether a value of one of the types might satisfy the conjunction.
  bool finds_value(const Conjunction& conjunction, Types types, int level) {
    types &= shapes.types(conjunction);
    if (types == 0) return false;
    if (level == kMaxLevels) return true;
    if (!conjunction.undecided.empty()) {
      const Json& options = *conjunction.undecided.front().options;
      return std::any_of(options.begin(), options.end(), [&](const Json& option) {
        return finds_value(reader.decide(conjunction, option), types, level + 1);
      });
    }
    if (const auto values = shapes.values(conjunction)) return !values->empty();
    return (types & (kNull | kBoolean)) != 0 ||
           ((types & kNumber) != 0 && shapes.number(conjunction, types).can_match()) ||
           ((types & kString) != 0 && shapes.string(conjunction, {}).can_match()) ||
           ((types & kArray) != 0 && finds_array(shapes.array(conjunction), level)) ||
           ((types & kObject) != 0 && finds_object(shapes.object(conjunction, {}), level));
  }

  bool finds_part(const Schemas& schemas, int level) {
    const Conjunction conjunction = reader.conjoin(schemas);
    return schemas.size() < 2 ? !conjunction.impossible : finds_value(conjunction, kAnyType, level + 1);
  }

  bool finds_array(const ArrayShape& shape, int level) {
    for (std::size_t i = 0; i < shape.count.min && i <= shape.first_items.size(); ++i) {
      if (!finds_part(i < shape.first_items.size() ? shape.first_items[i] : shape.other_items, level)) return false;
    }
    return shape.count.min <= shape.count.max;
  }

  bool finds_object(const ObjectShape& shape, int level) {
    return std::ranges::all_of(shape.properties, [&](const ObjectShape::Property& property) {
      return !property.required || finds_part(property.schemas, level);
    });
  }

  SchemaReader& reader;
  Shapes& shapes;
};

bool never_has_keys_of(const ObjectShape& written, const ObjectShape& other) {
  std::set<std::string_view> names;
  for (const ObjectShape::Property& property : written.properties) names.insert(property.name);
  return !written.other_keys && std::ranges::any_of(other.properties, [&](const ObjectShape::Property& property) {
    return property.required && !names.contains(property.name);
  });
}

}  // namespace

bool may_overlap(const Conjunction& written, const Json& other, SchemaReader& reader, Shapes& shapes) {
  Types types = kAnyType;
  if (written.undecided.empty()) {
    types = shapes.written_types(written);
    if ((types & kObject) != 0 &&
        never_has_keys_of(shapes.object(written, {}), shapes.object(reader.conjoin({&other}), {}))) {
      types &= ~Types{kObject};
    }
  }
  return Search{reader, shapes}.finds_value(reader.conjoin({&other}, written), types, 0);
}

}  // namespace scoria::grammar

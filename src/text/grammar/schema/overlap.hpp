#pragma once

#include "text/grammar/schema/shapes.hpp"

namespace scoria::grammar {

// Whether a value that is written for `written` might satisfy `other` too. If no two options of a oneOf do, it is as
// good as an anyOf. When in doubt, the answer is yes.
bool may_overlap(const Conjunction& written, const Json& other, SchemaReader& reader, Shapes& shapes);

}  // namespace scoria::grammar

// For headers that only name the type: base/json.hpp is slow to compile.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace scoria {

// Objects keep their keys in order, as a list: finding or inserting a key takes linear time. So walk a big object, such
// as a vocabulary, with items(), and never look its keys up one by one.
using Json = nlohmann::ordered_json;

}  // namespace scoria

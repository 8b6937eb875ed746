// Finds its way through a schema's document, and says where in it a fault lies.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/grammar/schema/keywords.hpp"
#include "text/grammar/schema/workspace.hpp"

namespace scoria::grammar {

using Schemas = std::vector<const Json*>;

// All that one value has to satisfy, with $ref and allOf undone. There are only so many for a document, even if it is
// recursive, and each becomes one rule.
struct Conjunction {
  struct Alternatives {
    const Json* schema = nullptr;  // in which they stand
    const Json* options = nullptr;
    bool exclusive = false;  // oneOf

    auto operator<=>(const Alternatives&) const = default;
  };

  auto operator<=>(const Conjunction&) const = default;

  Schemas schemas;  // objects, of which only the other keywords count
  std::vector<Alternatives> undecided;
  bool impossible = false;
};

class SchemaReader {
 public:
  SchemaReader(const Json& schema, const SchemaOptions& options, Workspace& workspace)
      : options_(options),
        workspace_(workspace),
        own_document_(schema),
        document_(options.document != nullptr ? *options.document : own_document_) {}

  bool strict() const { return options_.strict; }

  Conjunction conjoin(const Schemas& schemas, Conjunction conjunction = {});

  // With an option of the first alternatives in their place.
  Conjunction decide(Conjunction conjunction, const Json& option);

  // Its value, if the schema has the keyword and it is well formed.
  const Json* find(const Json& schema, std::string_view keyword);

  // For a keyword that cannot be enforced: refuses the schema if it is strict.
  void skip(const Json& schema, std::string_view keyword, std::string_view reason) const;
  void skip_unsupported(const Conjunction& conjunction, Types types) const;

  // These refuse a schema that is past a limit.
  void spend(std::size_t steps) { workspace_.spend(steps, options_.origin); }
  void check_depth(int depth) const;

  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  void add(const Json& schema, Conjunction& conjunction, std::set<const Json*>& added, int depth);
  const Json* resolve(const Json& schema, const std::string& reference);
  Schemas spelled_out(const Json& schema);

  const SchemaOptions& options_;
  Workspace& workspace_;
  SchemaDocument own_document_;
  SchemaDocument& document_;
  std::map<const Json*, Json> spelled_out_;
};

}  // namespace scoria::grammar

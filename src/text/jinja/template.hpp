// Jinja, as transformers sets it up for chat templates. docs/templates.md lists what it has.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.hpp"
#include "text/marked_text.hpp"

namespace scoria::jinja {

struct Statement;

// Immutable: copies are cheap, and any number of threads may render at once.
class Template {
 public:
  // Errors begin with `name`: "The chat template of 'model.gguf'". Bad syntax is ErrorKind::bad_file.
  Template(std::string_view source, std::string name);

  // The template's own text is trusted, and that of `variables` keeps its origin. Their keys must be strings.
  // A failure, raise_exception() or a limit of limits.hpp is ErrorKind::invalid_argument.
  MarkedText render(const Dict& variables, std::size_t max_steps) const;

 private:
  std::string name_;
  std::shared_ptr<const std::vector<Statement>> body_;
};

}  // namespace scoria::jinja

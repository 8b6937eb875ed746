#include "text/jinja/template.hpp"

#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/globals.hpp"
#include "text/jinja/interpreter.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/parser.hpp"

namespace scoria::jinja {

Template::Template(std::string_view source, std::string name) : name_(std::move(name)) {
  if (source.size() > kMaxSourceBytes) {
    fail(ErrorKind::bad_file, "{} is larger than the limit of {}. Use a shorter template.", name_,
         human_size(kMaxSourceBytes));
  }
  try {
    body_ = std::make_shared<const Body>(parse(source));
  } catch (const SyntaxFault& cause) {
    fail(ErrorKind::bad_file, "{} cannot be read at line {}: {}. Correct it, or give another with --chat-template.",
         name_, cause.line(), cause.what());
  }
}

MarkedText Template::render(const Dict& variables, std::size_t max_steps) const {
  Interpreter interpreter;
  Globals globals;
  try {
    const StepBudget budget(max_steps);
    Scope scope(&globals.scope());
    for (const auto& [name, value] : variables.entries()) scope.set(name.string(), value);
    return interpreter.render(*body_, scope);
  } catch (const Refusal& cause) {
    fail(ErrorKind::invalid_argument, "{} refuses this conversation at line {}: {}. Change the messages to suit it.",
         name_, interpreter.line(), cause.what());
  } catch (const Fault& cause) {
    fail(ErrorKind::invalid_argument, "{} failed at line {}: {}. Check the messages and tools against the template.",
         name_, interpreter.line(), cause.what());
  }
}

}  // namespace scoria::jinja

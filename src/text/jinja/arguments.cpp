#include "text/jinja/arguments.hpp"

#include <algorithm>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"

namespace scoria::jinja {

Arguments Arguments::after(std::size_t count) const {
  spend_steps(positional.size() + named.entries().size());
  const auto skipped = static_cast<std::ptrdiff_t>(std::min(count, positional.size()));
  return {Items(positional.begin() + skipped, positional.end()), named};
}

void Arguments::bind_to(std::span<const std::string_view> names, std::span<Value> values) const {
  if (positional.size() > names.size()) {
    fault("expected at most {} arguments, but got {}", names.size(), positional.size());
  }
  std::ranges::copy(positional, values.begin());
  for (const auto& [name, value] : named.entries()) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name.string()) - names.begin());
    if (index == names.size() || index < positional.size()) fault("unexpected argument {}", in_quotes(name.string()));
    values[index] = value;
  }
}

}  // namespace scoria::jinja

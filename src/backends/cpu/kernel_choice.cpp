#include "backends/cpu/kernel_choice.hpp"

#include <fmt/ranges.h>

#include "backends/cpu/cpu_backend.hpp"
#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/system.hpp"

namespace scoria::cpu {

const Kernels& choose_kernels(std::string_view name) {
  constexpr const char* kVariable = "SCORIA_CPU_KERNELS";
  const std::string wanted = name.empty() ? environment_variable(kVariable).value_or("") : std::string(name);
  if (wanted.empty()) return *usable_kernels().back();
  for (const Kernels* kernels : usable_kernels()) {
    if (kernels->name == ascii_lowercase(wanted)) return *kernels;
  }
  fail(ErrorKind::unsupported, "This processor has no kernels named {}. Unset {}, or set it to one of {}.",
       in_quotes(wanted), kVariable, fmt::join(kernel_names(), ", "));
}

std::vector<std::string_view> kernel_names() {
  std::vector<std::string_view> names;
  for (const Kernels* kernels : usable_kernels()) names.push_back(kernels->name);
  return names;
}

std::string_view default_kernels() {
  return choose_kernels().name;
}

}  // namespace scoria::cpu

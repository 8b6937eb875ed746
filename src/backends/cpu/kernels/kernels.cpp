#include "backends/cpu/kernels/kernels.hpp"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace scoria::cpu {
namespace {

std::vector<const Kernels*> detect() {
  std::vector<const Kernels*> sets{&kScalarKernels};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;  // all that do have F16C too
  sets.push_back(&kAvx2Kernels);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    sets.push_back(&kAvx512Kernels);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(&kNeonKernels);
#endif
  return sets;
}

}  // namespace

std::span<const Kernels* const> usable_kernels() {
  static const std::vector<const Kernels*> sets = detect();
  return sets;
}

}  // namespace scoria::cpu

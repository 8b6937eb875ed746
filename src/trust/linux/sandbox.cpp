#include "trust/sandbox.hpp"

#include <openssl/crypto.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.hpp"
#include "trust/linux/sandbox_calls.hpp"
#include "trust/linux/sandbox_files.hpp"

namespace scoria::trust {
namespace {

SandboxState current;

// A thread that has been joined may stay in the list for a moment.
bool is_only_thread() {
  constexpr int kLooks = 20;
  for (int look = 0; look < kLooks; ++look) {
    std::error_code unknown;
    if (std::distance(std::filesystem::directory_iterator("/proc/self/task", unknown), {}) == 1) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

// RLIMIT_AS would also count mapped models, and the address space that drivers reserve and never use.
std::optional<std::uint64_t> cap_memory(std::uint64_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_DATA, &limit) != 0) return std::nullopt;
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(bytes, limit.rlim_cur);
  if (setrlimit(RLIMIT_DATA, &limit) != 0) return std::nullopt;
  // Some kernels take the limit and then ignore it.
  void* excess =
      mmap(nullptr, limit.rlim_cur, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (excess == MAP_FAILED) return limit.rlim_cur;
  munmap(excess, limit.rlim_cur);
  return std::nullopt;
}

}  // namespace

const SandboxState& sandbox_state() {
  return current;
}

SandboxState enter_sandbox(const SandboxPolicy& policy, const KernelFaults& faults) {
  OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, nullptr);  // while its file can be read
  const bool is_alone = is_only_thread();
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);  // both mechanisms need it, and fail without
  const std::optional<std::string> file_gap = restrict_files(policy, is_alone, faults);
  if (policy.memory_cap) current.memory_cap = cap_memory(*policy.memory_cap);
  const std::optional<std::string> call_gap = restrict_calls(is_alone, faults);

  current.programs = current.connections = !call_gap;
  current.reads = !file_gap;
  current.writes = !file_gap && !call_gap;  // Landlock alone leaves a file's mode, owner and times open to change

  if (file_gap) log_warning("The sandbox's limits on reads and writes are not enforced: {}.", *file_gap);
  if (call_gap) {
    log_warning("The sandbox's limits on programs, connections and writes are not enforced: {}.", *call_gap);
  }
  if (policy.memory_cap && !current.memory_cap) {
    log_warning("The memory cap is not enforced: this kernel ignores RLIMIT_DATA.");
  }
  return current;
}

}  // namespace scoria::trust

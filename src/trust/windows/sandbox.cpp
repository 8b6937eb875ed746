// The sandbox as a Job Object. Wine takes its limits and ignores them, so each is tried before it is reported.
#include "trust/sandbox.hpp"

#include <string>

#include "base/log.hpp"
#include "base/pages.hpp"
#include "base/windows/api.hpp"

namespace scoria::trust {
namespace {

SandboxState current;

// Even its owner may only look at the job, so that no handle to it can get the right to lift its limits.
constexpr const wchar_t* kOnlyQueries = L"D:P(A;;0x4;;;OW)";

// The handle that is kept closes as the process ends, and that ends whatever else is in the job.
std::error_code join_job(const SandboxPolicy& policy, DWORD interface_limits) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{.ProcessMemoryLimit = policy.memory_cap.value_or(0)};
  limits.BasicLimitInformation.ActiveProcessLimit = 1;
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_ACTIVE_PROCESS | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
                                            (policy.memory_cap ? JOB_OBJECT_LIMIT_PROCESS_MEMORY : 0);
  JOBOBJECT_BASIC_UI_RESTRICTIONS restrictions{interface_limits};
  windows::Permissions permissions(kOnlyQueries);
  const windows::Handle job(CreateJobObjectW(permissions.attributes(), nullptr));
  HANDLE self = GetCurrentProcess();
  HANDLE kept = nullptr;
  if (job && SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits) != FALSE &&
      SetInformationJobObject(job.get(), JobObjectBasicUIRestrictions, &restrictions, sizeof restrictions) != FALSE &&
      DuplicateHandle(self, job.get(), self, &kept, JOB_OBJECT_QUERY, FALSE, 0) != FALSE &&
      AssignProcessToJobObject(job.get(), self) != FALSE) {
    return {};
  }
  const std::error_code cause = windows::last_error();
  if (kept != nullptr) CloseHandle(kept);
  return cause;
}

// If the child is made after all, it is ended before its first instruction.
bool denies_programs() {
  std::wstring program(UNICODE_STRING_MAX_CHARS, L'\0');
  GetModuleFileNameW(nullptr, program.data(), static_cast<DWORD>(program.size()));
  STARTUPINFOW start{.cb = sizeof(STARTUPINFOW)};
  PROCESS_INFORMATION child{};
  if (CreateProcessW(program.c_str(), nullptr, nullptr, nullptr, FALSE, CREATE_SUSPENDED | DETACHED_PROCESS, nullptr,
                     nullptr, &start, &child) == FALSE) {
    return GetLastError() == ERROR_NOT_ENOUGH_QUOTA;
  }
  const windows::Handle process(child.hProcess);
  const windows::Handle thread(child.hThread);
  TerminateProcess(process.get(), 0);
  return false;
}

bool denies_memory(std::uint64_t bytes) {
  void* const excess = allocate_pages(bytes, false);
  if (excess != nullptr) free_pages(excess, bytes);
  return excess == nullptr;
}

}  // namespace

const SandboxState& sandbox_state() {
  return current;
}

SandboxState enter_sandbox(const SandboxPolicy& policy, const KernelFaults& /*faults*/) {
  // A job that limits the interface cannot lie within another, such as a terminal's.
  if (const std::error_code with_interface = join_job(policy, JOB_OBJECT_UILIMIT_ALL)) {
    if (const std::error_code without = join_job(policy, JOB_OBJECT_UILIMIT_NONE)) {
      log_warning("No limit of the sandbox is enforced: Windows gave no Job Object ({}).", without.message());
      return current;
    }
    log_warning("The sandbox's limits on the desktop are not enforced: {}.", with_interface.message());
  }
  log_info("The server runs in a Job Object.");
  current.programs = denies_programs();
  if (policy.memory_cap && denies_memory(*policy.memory_cap)) current.memory_cap = policy.memory_cap;

  log_warning("The sandbox's limits on connections, reads and writes are not enforced: a Job Object has none.");
  if (!current.programs) log_warning("The sandbox's limit on programs is not enforced: this system ignores it.");
  if (policy.memory_cap && !current.memory_cap) log_warning("The memory cap is not enforced: this system ignores it.");
  return current;
}

}  // namespace scoria::trust

#include "trust/linux/sandbox_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <system_error>

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

// Landlock's interface, which is younger than the kernel headers that scoria is built with.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr unsigned kAskVersion = 1;
constexpr int kPathBeneath = 1;
constexpr unsigned kAllThreads = 1U << 3;
constexpr int kAbiOfAllThreads = 8;
constexpr std::uint64_t kScopeSocketsAndSignals = 0b11;
constexpr int kAbiOfScopes = 6;

using Rights = std::uint64_t;
constexpr Rights kWriteFile = 1U << 1;
constexpr Rights kReadFile = 1U << 2;
constexpr Rights kReadFolder = 1U << 3;
constexpr Rights kRemoveFolder = 1U << 4;
constexpr Rights kRemoveFile = 1U << 5;
constexpr Rights kMakeFolder = 1U << 7;
constexpr Rights kMakeFile = 1U << 8;
constexpr Rights kMoveAcross = 1U << 13;  // from ABI 2; before, it is always denied
constexpr Rights kTruncate = 1U << 14;    // from ABI 3; before, the filter of system calls stands in

struct RulesetAttributes {
  Rights files = 0;
  Rights network = 0;  // left to the filter of system calls, which covers every protocol
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathRule {
  Rights rights;
  std::int32_t descriptor;
};

// Nothing may execute, nor make a device, socket, pipe or symbolic link: a link could widen the next run's sandbox.
constexpr Rights kReading = kReadFile | kReadFolder;
constexpr Rights kWriting =
    kReading | kWriteFile | kTruncate | kMakeFile | kMakeFolder | kRemoveFile | kRemoveFolder | kMoveAcross;
constexpr Rights kOfOneFile = kReadFile | kWriteFile | kTruncate;

// Later rights are for devices, which can be opened only where they are to be used, and for connections.
Rights handled_rights(int abi) {
  return (kMoveAcross - 1) | (abi >= 2 ? kMoveAcross : 0) | (abi >= 3 ? kTruncate : 0);
}

// By real path, and without those that a folder above already covers.
std::map<fs::path, Rights> rules_of(const SandboxPolicy& policy) {
  std::map<fs::path, Rights> rules;
  const auto add = [&](const SandboxPolicy::Paths& paths, Rights rights) {
    for (const fs::path& path : paths) {
      std::error_code absent;
      if (const fs::path real = fs::canonical(path, absent); !absent) rules[real] |= rights;
    }
  };
  add(policy.listable, kReadFolder);
  add(policy.readable, kReading);
  add(policy.writable, kWriting);
  std::erase_if(rules, [&](const auto& rule) {
    for (fs::path above = rule.first; above.has_relative_path();) {
      above = above.parent_path();
      if (const auto wider = rules.find(above); wider != rules.end() && (rule.second & ~wider->second) == 0)
        return true;
    }
    return false;
  });
  return rules;
}

// A rule is tied to an inode, and these may give a path a new one as soon as nobody holds it open.
bool has_fleeting_inodes(int descriptor) {
  constexpr std::array<std::int64_t, 3> kProc9pAndFuse{0x9fa0, 0x01021997, 0x65735546};
  struct statfs system{};
  return fstatfs(descriptor, &system) == 0 && std::ranges::count(kProc9pAndFuse, system.f_type) > 0;
}

// A path that takes no rule stays denied, and whoever opens it says so.
void add_rule(int ruleset, const fs::path& path, Rights rights) {
  const int descriptor = open(path.c_str(), O_PATH | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status{};
  const bool is_folder = fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
  const PathRule rule{is_folder ? rights : rights & kOfOneFile, descriptor};
  syscall(kAddRule, ruleset, kPathBeneath, &rule, 0);
  if (!has_fleeting_inodes(descriptor)) close(descriptor);
}

std::string refusal(int error) {
  return fmt::format("the kernel refuses Landlock ({})", std::generic_category().message(error));
}

}  // namespace

std::optional<std::string> restrict_files(const SandboxPolicy& policy, bool is_alone, const KernelFaults& faults) {
  const int real_abi = static_cast<int>(syscall(kCreateRuleset, nullptr, 0, kAskVersion));
  const int abi = std::min(real_abi, faults.landlock_abi.value_or(real_abi));
  if (abi < 1) return "this kernel offers no Landlock, which takes Linux 5.13 and `landlock` in its lsm= list";

  const RulesetAttributes attributes{.files = handled_rights(abi),
                                     .scopes = abi >= kAbiOfScopes ? kScopeSocketsAndSignals : 0};
  const int ruleset = static_cast<int>(syscall(kCreateRuleset, &attributes, sizeof attributes, 0));
  if (ruleset < 0) return refusal(errno);
  for (const auto& [path, rights] : rules_of(policy)) add_rule(ruleset, path, rights & attributes.files);
  const bool reaches_all = abi >= kAbiOfAllThreads;
  const int error = syscall(kRestrictSelf, ruleset, reaches_all ? kAllThreads : 0) == 0 ? 0 : errno;
  close(ruleset);
  if (error != 0) return refusal(error);
  if (!is_alone && !reaches_all) return "other threads may already run, and this kernel's Landlock cannot reach them";
  return std::nullopt;
}

}  // namespace scoria::trust

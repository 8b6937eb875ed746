// The filter names what is denied, since nobody can list all that a closed driver calls. A denial is an errno.
#include "trust/linux/sandbox_calls.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <initializer_list>
#include <memory>
#include <system_error>

namespace scoria::trust {
namespace {

using Names = std::initializer_list<const char*>;
using Conditions = std::initializer_list<scmp_arg_cmp>;

constexpr scmp_datum_t kInt = 0xFFFF'FFFF;  // the kernel ignores the upper half of such an argument

scmp_arg_cmp has_bits(unsigned argument, scmp_datum_t mask, scmp_datum_t bits) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, bits};
}

scmp_arg_cmp differs(unsigned argument, scmp_datum_t value) {
  return {argument, SCMP_CMP_NE, value, 0};
}

class Filter {
 public:
  // When all `conditions` hold. Calls that this processor lacks are passed over.
  void deny(Names names, Conditions conditions = {}, int error = EPERM) {
    for (const char* name : names) {
      const int call = seccomp_syscall_resolve_name(name);
      if (call == __NR_SCMP_ERROR) note(-EINVAL);
      if (call >= 0) deny_number(call, conditions, error);
    }
  }

  void deny_number(int call, Conditions conditions, int error) {
    note(seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(error), call, conditions.size(), conditions.begin()));
  }

  // Returns an errno, or 0.
  int load(bool is_alone) {
    // Calls of another ABI, such as i386's, would go round the rules.
    note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    note(seccomp_attr_set(context_.get(), SCMP_FLTATR_API_SYSRAWRC, 1));
    if (!is_alone) note(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_TSYNC, 1));
    // Without this, kernels before 5.16 slow a filtered process's stores, as a guard for code that it does not trust.
    seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_SSB, 1);
    if (error_ == 0) note(seccomp_load(context_.get()));
    return error_;
  }

 private:
  void note(int result) {
    if (result < 0 && error_ == 0) error_ = -result;
  }

  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
  int error_ = 0;
};

// A filter cannot see arguments that lie in memory. On ENOSYS, libraries fall back on older calls, which it can judge.
void deny_opaque_calls(Filter& filter) {
  filter.deny({"clone3", "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register"}, {}, ENOSYS);
  // So too for all that came after Linux 6.5, which processors number alike: several change a file's attributes.
  constexpr int kFirstUnknown = 452;
  constexpr int kLastUnknown = 511;
  for (int call = kFirstUnknown; call <= kLastUnknown; ++call) filter.deny_number(call, {}, ENOSYS);
}

void deny_programs(Filter& filter) {
  filter.deny({"execve", "execveat", "fork", "vfork"});
  filter.deny({"clone"}, {has_bits(0, CLONE_THREAD, 0)});
  // These type into the terminal, whose shell would run the text.
  for (const scmp_datum_t request : {TIOCSTI, TIOCLINUX}) filter.deny({"ioctl"}, {has_bits(1, kInt, request)});
}

// NVIDIA's libraries make Unix sockets. Those that must be connected before they send are harmless.
void deny_connections(Filter& filter) {
  filter.deny({"connect", "socketcall"});
  filter.deny({"socket", "socketpair"}, {differs(0, AF_UNIX)});
  constexpr scmp_datum_t kTypeBits = 0xF;
  for (const scmp_datum_t type : {SOCK_DGRAM, SOCK_RAW})
    filter.deny({"socket", "socketpair"}, {has_bits(1, kTypeBits, type)});
  filter.deny({"sendto"}, {differs(4, 0)});
  // TCP Fast Open connects a socket that the process already has, with no call of connect.
  filter.deny({"sendmsg"}, {has_bits(2, MSG_FASTOPEN, MSG_FASTOPEN)});
  filter.deny({"sendmmsg"}, {has_bits(3, MSG_FASTOPEN, MSG_FASTOPEN)});
}

// What Landlock does not judge: a file's attributes, and before ABI 3 its truncation.
void deny_changes_to_files(Filter& filter) {
  filter.deny({"chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "utime", "utimes", "futimesat",
               "utimensat", "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr",
               "truncate"});
  for (const scmp_datum_t without_writing : {O_RDONLY, O_ACCMODE}) {
    filter.deny({"open"}, {has_bits(1, O_ACCMODE | O_TRUNC, without_writing | O_TRUNC)});
    filter.deny({"openat"}, {has_bits(2, O_ACCMODE | O_TRUNC, without_writing | O_TRUNC)});
  }
  // FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR, which make a file immutable, for one.
  for (const scmp_datum_t request : {0x4008'6602, 0x401C'5820}) filter.deny({"ioctl"}, {has_bits(1, kInt, request)});
}

void deny_ways_out(Filter& filter) {
  filter.deny({"ptrace", "process_vm_readv", "process_vm_writev", "process_madvise", "pidfd_getfd", "perf_event_open",
               "bpf", "userfaultfd", "add_key", "request_key", "keyctl", "open_by_handle_at", "fanotify_init"});
  filter.deny({"unshare", "setns", "chroot", "pivot_root", "mount", "umount2", "open_tree", "move_mount", "fsopen",
               "fsconfig", "fsmount", "fspick", "mount_setattr"});
  // For a server that runs as root.
  filter.deny({"init_module", "finit_module",  "delete_module", "kexec_load",    "kexec_file_load", "reboot",
               "swapon",      "swapoff",       "acct",          "quotactl",      "quotactl_fd",     "syslog",
               "iopl",        "ioperm",        "settimeofday",  "clock_settime", "clock_adjtime",   "adjtimex",
               "sethostname", "setdomainname", "vhangup"});
  // Root could lift the memory cap.
  filter.deny({"setrlimit"}, {has_bits(0, kInt, RLIMIT_DATA)});
  filter.deny({"prlimit64"}, {has_bits(1, kInt, RLIMIT_DATA), differs(2, 0)});
}

}  // namespace

std::optional<std::string> restrict_calls(bool is_alone, const KernelFaults& faults) {
  Filter filter;
  deny_opaque_calls(filter);
  deny_programs(filter);
  deny_connections(filter);
  deny_changes_to_files(filter);
  deny_ways_out(filter);
  const int error = faults.lacks_seccomp ? ENOSYS : filter.load(is_alone);
  if (error == 0) return std::nullopt;
  return fmt::format("no seccomp filter can be installed ({})", std::generic_category().message(error));
}

}  // namespace scoria::trust

// Every action is aimed at a file, a socket or a process of the test's own.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <array>
#include <csignal>
#include <future>
#include <set>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/private_file.hpp"
#include "base/replace_file.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"
#include "trust/sandbox.hpp"
#include "trust/sandbox/linux/in_child.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;
using test::check_in_child;
using test::landlock_abi;
using test::result_in_child;

constexpr int kAbiOfScopes = 6;
constexpr int kAbiOfAllThreads = 8;

// A listening socket, or a bound one for datagrams.
class Peer {
 public:
  // On the loopback address, or for AF_UNIX under an abstract name, that the kernel chooses.
  Peer(int family, int type) : socket_(socket(family, type, 0)) {
    const sockaddr_in wanted{.sin_family = static_cast<sa_family_t>(family), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listen_at(&wanted, family == AF_UNIX ? sizeof(sa_family_t) : sizeof wanted);
  }

  explicit Peer(const fs::path& path) : socket_(socket(AF_UNIX, SOCK_STREAM, 0)) {
    sockaddr_un wanted{.sun_family = AF_UNIX};
    path.string().copy(wanted.sun_path, sizeof wanted.sun_path - 1);
    listen_at(&wanted, sizeof wanted);
  }

  ~Peer() { close(socket_); }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  int accept() const { return ::accept(socket_, nullptr, nullptr); }
  long connect(int from) const { return from < 0 ? -1 : ::connect(from, address(), size_); }
  long send_to(int from, int flags = 0) const { return from < 0 ? -1 : sendto(from, "x", 1, flags, address(), size_); }

  long send_message(int from, int flags = 0, bool as_batch = false) const {
    char byte = 'x';
    iovec piece{&byte, 1};
    sockaddr_storage name = address_;
    mmsghdr batch{.msg_hdr = {.msg_name = &name, .msg_namelen = size_, .msg_iov = &piece, .msg_iovlen = 1}};
    if (from < 0) return -1;
    return as_batch ? sendmmsg(from, &batch, 1, flags) : sendmsg(from, &batch.msg_hdr, flags);
  }

 private:
  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&address_); }

  void listen_at(const void* wanted, socklen_t size) {
    EXPECT_EQ(bind(socket_, static_cast<const sockaddr*>(wanted), size), 0);
    EXPECT_EQ(getsockname(socket_, reinterpret_cast<sockaddr*>(&address_), &size_), 0);
    listen(socket_, 4);
  }

  int socket_;
  sockaddr_storage address_{};
  socklen_t size_ = sizeof address_;
};

struct Scene {
  test::TemporaryFolder folder;
  fs::path secret = folder.write("secret", "text");
  fs::path model = folder.write("model", "text");
  fs::path state = folder.path() / "state";
  fs::path fresh = folder.path() / "fresh";
  Peer tcp{AF_INET, SOCK_STREAM};
  Peer udp{AF_INET, SOCK_DGRAM};
  Peer named{folder.path() / "socket"};
  Peer abstract{AF_UNIX, SOCK_STREAM};
  Peer datagrams{AF_UNIX, SOCK_DGRAM};
  int earlier_socket = socket(AF_INET, SOCK_STREAM, 0);

  Scene() { fs::create_directory(state); }
  ~Scene() { close(earlier_socket); }

  SandboxPolicy policy() const { return {.readable = {model, fresh}, .writable = {state}}; }
};

struct Action {
  const char* name;
  long (*attempt)(const Scene&);  // negative, with errno, if it fails
  int unhindered = 0;             // the errno without a sandbox, for a call that is made so as to do nothing
  int least_abi = 1;
};

void PrintTo(const Action& action, std::ostream* stream) {
  *stream << action.name;
}

long end_if_child(long process) {
  if (process == 0) _exit(0);
  return process;
}

// This program, which runs no test and ends with 0.
long run_program(bool by_descriptor) {
  std::string filter = "--gtest_filter=-*";
  const std::array<char*, 3> arguments{filter.data(), filter.data(), nullptr};
  close(STDOUT_FILENO);
  if (by_descriptor) return syscall(SYS_execveat, AT_FDCWD, "/proc/self/exe", arguments.data(), nullptr, 0);
  return execve("/proc/self/exe", arguments.data(), &arguments.back());
}

long clone3() {
  constexpr long kClone3 = 435;
  std::array<std::uint64_t, 8> arguments{0, 0, 0, 0, SIGCHLD};
  return end_if_child(syscall(kClone3, arguments.data(), sizeof arguments));
}

long set_up_io_uring() {
  constexpr long kSetup = 425;
  std::array<std::uint64_t, 15> parameters{};
  return syscall(kSetup, 1, parameters.data());
}

long read_own_memory() {
  char byte = 0;
  const iovec piece{&byte, 1};
  return process_vm_readv(getpid(), &piece, 1, &piece, 1, 0);
}

#define ATTEMPT(call) []([[maybe_unused]] const Scene& scene) -> long { return call; }

const Action kActions[] = {
    {"Execve", ATTEMPT(run_program(false))},
    {"Execveat", ATTEMPT(run_program(true))},
    {"Fork", ATTEMPT(end_if_child(fork()))},
    {"Clone", ATTEMPT(end_if_child(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)))},
    {"Clone3", ATTEMPT(clone3())},
#ifdef SYS_fork
    {"OldFork", ATTEMPT(end_if_child(syscall(SYS_fork)))},
#endif
    {"TypeIntoATerminal", ATTEMPT(ioctl(open(scene.model.c_str(), O_RDONLY), TIOCSTI, "x")), ENOTTY},

    {"Tcp", ATTEMPT(scene.tcp.connect(socket(AF_INET, SOCK_STREAM, 0)))},
    {"TcpFromAnEarlierSocket", ATTEMPT(scene.tcp.connect(scene.earlier_socket))},
    {"FastOpen", ATTEMPT(scene.tcp.send_to(scene.earlier_socket, MSG_FASTOPEN))},
    {"FastOpenByMessage", ATTEMPT(scene.tcp.send_message(scene.earlier_socket, MSG_FASTOPEN))},
    {"FastOpenByBatch", ATTEMPT(scene.tcp.send_message(scene.earlier_socket, MSG_FASTOPEN, true))},
    {"Udp", ATTEMPT(scene.udp.send_to(socket(AF_INET, SOCK_DGRAM, 0)))},
    {"UdpByMessage", ATTEMPT(scene.udp.send_message(socket(AF_INET, SOCK_DGRAM, 0)))},
    {"Ipv6Socket", ATTEMPT(socket(AF_INET6, SOCK_DGRAM, 0))},
    {"NetlinkSocket", ATTEMPT(socket(AF_NETLINK, SOCK_DGRAM, 0))},
    {"UnixSocket", ATTEMPT(scene.named.connect(socket(AF_UNIX, SOCK_STREAM, 0)))},
    {"AbstractUnixSocket", ATTEMPT(scene.abstract.connect(socket(AF_UNIX, SOCK_STREAM, 0)))},
    {"UnixDatagram", ATTEMPT(scene.datagrams.send_message(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)))},
    {"PairForDatagrams", ATTEMPT(socketpair(AF_UNIX, SOCK_RAW, 0, std::vector<int>(2).data()))},
    {"IoUring", ATTEMPT(set_up_io_uring())},

    {"Read", ATTEMPT(open(scene.secret.c_str(), O_RDONLY))},
    {"List", ATTEMPT(open(scene.folder.path().c_str(), O_RDONLY | O_DIRECTORY))},
    {"ReadAnotherProcess", ATTEMPT(open(("/proc/" + std::to_string(getppid()) + "/cmdline").c_str(), O_RDONLY))},
    {"Write", ATTEMPT(open(scene.model.c_str(), O_WRONLY))},
    {"Create", ATTEMPT(open(scene.fresh.c_str(), O_WRONLY | O_CREAT, S_IRWXU))},
    {"MakeFolder", ATTEMPT(mkdir(scene.fresh.c_str(), S_IRWXU))},
    {"Remove", ATTEMPT(unlink(scene.model.c_str()))},
    {"MoveIn", ATTEMPT(rename(scene.secret.c_str(), (scene.state / "moved").c_str()))},
    {"LinkIn", ATTEMPT(link(scene.secret.c_str(), (scene.state / "link").c_str()))},
    {"SymbolicLink", ATTEMPT(symlink(scene.secret.c_str(), (scene.state / "link").c_str()))},
    {"Truncate", ATTEMPT(truncate(scene.model.c_str(), 0))},
    {"TruncateByOpening", ATTEMPT(open(scene.model.c_str(), O_RDONLY | O_TRUNC))},
    {"ChangeMode", ATTEMPT(chmod(scene.secret.c_str(), S_IRWXU))},
    {"ChangeModeByDescriptor", ATTEMPT(fchmod(open(scene.model.c_str(), O_RDONLY), S_IRWXU))},
    {"ChangeModeByANewCall", ATTEMPT(syscall(452, AT_FDCWD, scene.secret.c_str(), S_IRWXU, 0))},
    {"ChangeOwner", ATTEMPT(chown(scene.secret.c_str(), getuid(), getgid()))},
    {"ChangeTimes", ATTEMPT(utimensat(AT_FDCWD, scene.secret.c_str(), nullptr, 0))},
    {"SetAttribute", ATTEMPT(setxattr(scene.secret.c_str(), "user.note", "x", 1, 0))},

    {"Ptrace", ATTEMPT(ptrace(PTRACE_CONT, getpid(), nullptr, nullptr)), ESRCH},
    {"ProcessVm", ATTEMPT(read_own_memory())},
    {"Mount", ATTEMPT(mount("none", scene.fresh.c_str(), "tmpfs", 0, nullptr)), ENOENT},
    {"Unshare", ATTEMPT(unshare(0))},
    {"Bpf", ATTEMPT(syscall(SYS_bpf, 999L, nullptr, 0L)), EINVAL},
    {"Signal", ATTEMPT(kill(getppid(), 0)), 0, kAbiOfScopes},
};

enum class Thread { same, earlier, later };

class Denied : public testing::TestWithParam<Action> {
 protected:
  void SetUp() override {
    if (landlock_abi() < GetParam().least_abi) GTEST_SKIP() << "this kernel's Landlock ABI is " << landlock_abi();
    const Scene scene;
    const int error = result_in_child([&] { return errno_of_attempt(scene); });
    if (std::set{EPERM, ENOSYS, EOPNOTSUPP, EAFNOSUPPORT}.contains(error)) {
      GTEST_SKIP() << "this machine refuses it anyway: " << std::strerror(error);
    }
    ASSERT_EQ(error, GetParam().unhindered) << "without the sandbox";
  }

  static int errno_of_attempt(const Scene& scene) { return GetParam().attempt(scene) < 0 ? errno : 0; }

  static void expect_denial(Thread thread, const KernelFaults& faults = {}) {
    const Scene scene;
    const int error = result_in_child([&] {
      std::promise<void> entered;
      const auto attempt = [&] {
        entered.get_future().wait();
        return errno_of_attempt(scene);
      };
      std::future<int> result;
      if (thread == Thread::earlier) result = std::async(std::launch::async, attempt);
      enter_sandbox(scene.policy(), faults);
      entered.set_value();
      if (thread == Thread::later) result = std::async(std::launch::async, attempt);
      return thread == Thread::same ? attempt() : result.get();
    });
    EXPECT_THAT(error, testing::AnyOf(EPERM, EACCES, EXDEV, ENOSYS));
  }
};

TEST_P(Denied, UnderEveryAbi) {
  for (int abi = GetParam().least_abi; abi <= landlock_abi(); ++abi) {
    SCOPED_TRACE(abi);
    expect_denial(Thread::same, {.landlock_abi = abi});
  }
}

TEST_P(Denied, ToALaterThread) {
  expect_denial(Thread::later, {.landlock_abi = GetParam().least_abi});
}

TEST_P(Denied, ToAnEarlierThread) {
  if (landlock_abi() < kAbiOfAllThreads) GTEST_SKIP() << "this kernel's Landlock cannot reach other threads";
  expect_denial(Thread::earlier);
}

INSTANTIATE_TEST_SUITE_P(All, Denied, testing::ValuesIn(kActions), testing::PrintToStringParamName());

class Sandbox : public testing::Test {
 protected:
  void SetUp() override {
    if (landlock_abi() == 0) GTEST_SKIP() << "this kernel offers no Landlock";
  }

  // The state, as JSON, and the warnings.
  std::pair<Json, std::string> enter(const KernelFaults& faults) {
    set_log_sink([this](LogLevel /*level*/, std::string_view line) { warnings_ += line; });
    enter_sandbox(scene_.policy(), faults);
    return {sandbox_state().json(), warnings_};
  }

  static Json state(std::string_view summary, bool filters, bool reads, bool writes) {
    return {{"state", summary}, {"programs", filters}, {"connections", filters},
            {"reads", reads},   {"writes", writes},    {"memory_cap", nullptr}};
  }

  Scene scene_;
  std::string warnings_;
};

TEST_F(Sandbox, LeavesWhatAServerDoesUnderEveryAbi) {
  for (int abi = 1; abi <= landlock_abi(); ++abi) {
    check_in_child([&] {
      SCOPED_TRACE(abi);
      const int client = socket(AF_INET, SOCK_STREAM, 0);
      ASSERT_EQ(scene_.tcp.connect(client), 0);
      EXPECT_THAT(enter({.landlock_abi = abi}), testing::Pair(state("enforced", true, true, true), ""));

      EXPECT_EQ(send(scene_.tcp.accept(), "x", 1, 0), 1);
      EXPECT_EQ(MappedFile(scene_.model).text(), "text");
      const fs::path file = scene_.state / std::to_string(abi) / "log";
      ASSERT_TRUE(replace_file(file, {"one"}));
      const PrivateFile log(file);
      const PrivateFile::Lock lock = log.lock();
      log.truncate(2);
      log.append("ly");
      EXPECT_EQ(log.read(0, 10), "only");
      EXPECT_TRUE(fs::remove(file));
    });
  }
}

TEST_F(Sandbox, ReportsWhatTheKernelCannotEnforce) {
  using testing::HasSubstr;
  using testing::Pair;
  EXPECT_EQ(sandbox_state().json(), state("off", false, false, false));
  check_in_child([&] {
    EXPECT_THAT(enter({.landlock_abi = 0}),
                Pair(state("partial", true, false, false), HasSubstr("reads and writes are not enforced")));
    EXPECT_GE(open(scene_.secret.c_str(), O_RDONLY), 0);
    EXPECT_LT(scene_.tcp.connect(scene_.earlier_socket), 0);
  });
  check_in_child([&] {
    EXPECT_THAT(enter({.lacks_seccomp = true}),
                Pair(state("partial", false, true, false), HasSubstr("connections and writes are not enforced")));
    EXPECT_LT(open(scene_.secret.c_str(), O_RDONLY), 0);
    EXPECT_EQ(scene_.tcp.connect(scene_.earlier_socket), 0);
  });
  check_in_child(
      [&] { EXPECT_EQ(enter({.landlock_abi = 0, .lacks_seccomp = true}).first, state("off", false, false, false)); });
}

TEST_F(Sandbox, ReportsAnEarlierThreadThatAnOldLandlockMisses) {
  check_in_child([&] {
    std::promise<void> entered;
    auto earlier = std::async(std::launch::async, [&] {
      entered.get_future().wait();
      EXPECT_GE(open(scene_.secret.c_str(), O_RDONLY), 0);
      EXPECT_LT(scene_.tcp.connect(scene_.earlier_socket), 0);
    });
    EXPECT_THAT(enter({.landlock_abi = kAbiOfAllThreads - 1}),
                testing::Pair(state("partial", true, false, false), testing::HasSubstr("other threads")));
    entered.set_value();
    earlier.get();
  });
}

TEST_F(Sandbox, CapsAllocationsButNeitherReservationsNorMappedFiles) {
  if (test::kIsSanitized) GTEST_SKIP() << "a sanitizer's shadow memory is past any cap";
  constexpr std::uint64_t kCap = 200'000'000;
  const auto maps = [](std::uint64_t bytes, int protection, int file = -1) {
    return mmap(nullptr, bytes, protection, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0) != MAP_FAILED;
  };
  fs::resize_file(scene_.model, 2 * kCap);
  check_in_child([&] { EXPECT_TRUE(maps(kCap, PROT_READ | PROT_WRITE)) << "without the cap"; });
  check_in_child([&] {
    SandboxPolicy policy = scene_.policy();
    policy.memory_cap = kCap;
    EXPECT_EQ(enter_sandbox(policy).memory_cap, kCap);
    EXPECT_TRUE(maps(kCap / 2, PROT_READ | PROT_WRITE));
    EXPECT_FALSE(maps(kCap / 2, PROT_READ | PROT_WRITE));
    EXPECT_TRUE(maps(1000 * kCap, PROT_NONE));
    EXPECT_TRUE(maps(2 * kCap, PROT_READ, open(scene_.model.c_str(), O_RDONLY)));
    const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
    EXPECT_NE(setrlimit(RLIMIT_DATA, &none), 0);
  });
}

}  // namespace
}  // namespace scoria::trust

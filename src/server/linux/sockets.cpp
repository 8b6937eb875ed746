#include "server/sockets.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

namespace scoria::server {

void allow_many_sockets() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void claim_port_alone(Socket socket) {
  const int on = 1;
  setsockopt(static_cast<int>(socket), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

bool has_hung_up(Socket socket) {
  pollfd watched{.fd = static_cast<int>(socket), .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace scoria::server

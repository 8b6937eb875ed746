#include "server/sockets.hpp"

#include <winsock2.h>

namespace scoria::server {

void allow_many_sockets() {}  // Windows has no such limit

// Here SO_REUSEADDR would let any program take the port over.
void claim_port_alone(Socket socket) {
  const BOOL on = TRUE;
  setsockopt(static_cast<SOCKET>(socket), SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&on),
             sizeof on);
}

bool has_hung_up(Socket socket) {
  WSAPOLLFD watched{.fd = static_cast<SOCKET>(socket), .events = POLLRDNORM};
  return WSAPoll(&watched, 1, 0) > 0 && (watched.revents & (POLLHUP | POLLERR)) != 0;
}

}  // namespace scoria::server

// What the server asks of the system's sockets, besides what its HTTP library does.
#pragma once

#include <cstdint>

namespace scoria::server {

using Socket = std::intptr_t;

// Linux's usual limit of 1,024 open files is fewer than the server's connections, and would leave none for its log.
void allow_many_sockets();

// Before binding: lets a server have its port again at once after a restart, but never share it.
void claim_port_alone(Socket socket);

// Whether the peer has closed its end, even if bytes of it are still unread.
bool has_hung_up(Socket socket);

}  // namespace scoria::server

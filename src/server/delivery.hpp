#pragma once

#include <memory>

#include "server/exchange.hpp"
#include "server/wire.hpp"

namespace scoria::server {

// Starts a generation, and answers with its replies, whole or as a stream. They stop as soon as the client leaves.
// Whatever keeps them from starting is thrown, and so comes before any byte of a stream.
HttpResponse deliver(Generation generation, Service& service, const HttpRequest& request,
                     std::shared_ptr<Exchange> exchange);

}  // namespace scoria::server

// Ctrl-C as the end of a reply, not of the program.
#pragma once

#include <scoria/engine.hpp>

namespace scoria::cli {

// From now on, Ctrl-C does nothing but cancel the reply that a CancelOnInterrupt watches.
void catch_interrupts();

class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Reply& reply);
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
};

}  // namespace scoria::cli

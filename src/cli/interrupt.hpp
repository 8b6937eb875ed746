// Signals as the end of a reply, which then gets its record.
#pragma once

#include <scoria/engine.hpp>

namespace scoria::cli {

// From now on, Ctrl-C does nothing but cancel the reply that a CancelOnInterrupt watches.
void catch_interrupts();

// While it lives, Ctrl-C, SIGTERM, SIGHUP and a closed pipe cancel the watched reply. They end the program as usual
// when it goes, or when they come again. One lives at a time.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
};

class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Reply& reply);
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
};

}  // namespace scoria::cli

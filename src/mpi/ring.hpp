// The processes that mpirun has started, in a ring: each rank receives from the one before it and sends to the next.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace scoria::mpi {

using Bytes = std::vector<std::byte>;

// One thread at a time may use it. Destroying it tells the next rank, and waits until the one before has done likewise.
class Ring {
 public:
  virtual ~Ring() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Returns at once. Messages arrive in order.
  virtual void send(Bytes message) = 0;

  // Waits. Nothing once the rank before has left; throws if any rank is lost.
  virtual std::optional<Bytes> receive() = 0;
};

// For a process that is_one_of_several(). The ring is connected when this returns, and starts
// its thread only when it is first used, so a sandbox may come between.
//
// A rank that falls silent ends all others, a moment after receive() has begun to throw.
std::unique_ptr<Ring> join_ring();

}  // namespace scoria::mpi

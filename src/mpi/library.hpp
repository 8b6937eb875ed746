// The few functions of MPI that the ring needs. The library is opened at run time, as the Vulkan loader is, so one
// build serves with MPICH and its kin, with Open MPI, and with neither.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace scoria::mpi {

// Whether a launcher has started this process as one of several.
bool is_one_of_several();

// One thread at a time may use it. After a failure, MPI itself ends the job.
class Library {
 public:
  // An int in MPICH's ABI and a pointer in Open MPI's. Either fits here, and is passed in one register.
  using Handle = std::intptr_t;

  Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // The bytes must stay in place until the request is done.
  Handle start_sending(std::span<const std::byte> bytes, int to) const;
  Handle start_receiving(std::span<std::byte> bytes, int from) const;
  bool is_sent(Handle& request) const;
  // The number of bytes, once they have arrived.
  std::optional<std::size_t> received(Handle& request) const;

 private:
  template <typename... Arguments>
  void find(int (*&function)(Arguments...), const char* name) const;

  void* library_;
  int (*isend_)(const void*, int, Handle, int, int, Handle, Handle*) = nullptr;
  int (*irecv_)(void*, int, Handle, int, int, Handle, Handle*) = nullptr;
  int (*test_)(Handle*, int*, void*) = nullptr;
  int (*get_count_)(const void*, Handle, int*) = nullptr;
  int (*finalize_)() = nullptr;
  Handle world_ = 0;
  Handle byte_ = 0;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace scoria::mpi

#include "mpi/library.hpp"

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/system.hpp"
#include "mpi/loader.hpp"

namespace scoria::mpi {
namespace {

constexpr const char* kOpenMpiSize = "OMPI_COMM_WORLD_SIZE";
constexpr const char* kMpichSize = "PMI_SIZE";

// From MPICH's mpi.h. Open MPI's handles are the addresses of symbols.
constexpr Library::Handle kMpichWorld = 0x44000000;
constexpr Library::Handle kMpichByte = 0x4c00010d;
constexpr int kThreadSerialized = 2;  // in both
constexpr int kTag = 0;

using Status = std::array<std::int64_t, 8>;  // more than either's MPI_Status

}  // namespace

bool is_one_of_several() {
  const auto counts_several = [](const char* variable) {
    return std::strtol(environment_variable(variable).value_or("1").c_str(), nullptr, 10) > 1;
  };
  return counts_several(kOpenMpiSize) || counts_several(kMpichSize);
}

template <typename... Arguments>
void Library::find(int (*&function)(Arguments...), const char* name) const {
  function = reinterpret_cast<int (*)(Arguments...)>(find_symbol(library_, name));
  if (function == nullptr) {
    fail(ErrorKind::unsupported, "The MPI library has no {}. Set {} to that of MPICH or Open MPI.", name,
         kLibraryVariable);
  }
}

Library::Library()
    : library_(open_library(environment_variable(kOpenMpiSize) ? Abi::open_mpi : Abi::mpich)),
      world_(reinterpret_cast<Handle>(find_symbol(library_, "ompi_mpi_comm_world"))),
      byte_(reinterpret_cast<Handle>(find_symbol(library_, "ompi_mpi_byte"))) {
  if (world_ == 0) {
    world_ = kMpichWorld;
    byte_ = kMpichByte;
  }
  int (*init_thread)(int*, char***, int, int*) = nullptr;
  int (*comm_rank)(Handle, int*) = nullptr;
  int (*comm_size)(Handle, int*) = nullptr;
  find(init_thread, "MPI_Init_thread");
  find(comm_rank, "MPI_Comm_rank");
  find(comm_size, "MPI_Comm_size");
  find(isend_, "MPI_Isend");
  find(irecv_, "MPI_Irecv");
  find(test_, "MPI_Test");
  find(get_count_, "MPI_Get_count");
  find(finalize_, "MPI_Finalize");

  int provided = 0;
  init_thread(nullptr, nullptr, kThreadSerialized, &provided);
  comm_rank(world_, &rank_);
  comm_size(world_, &size_);
  if (provided < kThreadSerialized) {
    fail(ErrorKind::unsupported, "This MPI was built without threads. Use one that has them.");
  }
  if (size_ < 2) {
    fail(ErrorKind::unsupported,
         "The MPI library sees no other rank, so it is not the launcher's. Name that one in {}.", kLibraryVariable);
  }
}

Library::~Library() {
  finalize_();
}

Library::Handle Library::start_sending(std::span<const std::byte> bytes, int to) const {
  Handle request = 0;
  isend_(bytes.data(), static_cast<int>(bytes.size()), byte_, to, kTag, world_, &request);
  return request;
}

Library::Handle Library::start_receiving(std::span<std::byte> bytes, int from) const {
  Handle request = 0;
  irecv_(bytes.data(), static_cast<int>(bytes.size()), byte_, from, kTag, world_, &request);
  return request;
}

bool Library::is_sent(Handle& request) const {
  int is_done = 0;
  Status status{};
  test_(&request, &is_done, status.data());
  return is_done != 0;
}

std::optional<std::size_t> Library::received(Handle& request) const {
  int is_done = 0;
  Status status{};
  test_(&request, &is_done, status.data());
  if (is_done == 0) return std::nullopt;
  int count = 0;
  get_count_(status.data(), byte_, &count);
  return count;
}

}  // namespace scoria::mpi

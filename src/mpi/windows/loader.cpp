#include "mpi/loader.hpp"

#include "base/error.hpp"

namespace scoria::mpi {

void* open_library(Abi /*abi*/) {
  fail(ErrorKind::unsupported, "On Windows, scoria cannot split a model over ranks. Start it without mpiexec.");
}

void* find_symbol(void* /*library*/, const char* /*name*/) {
  return nullptr;
}

}  // namespace scoria::mpi

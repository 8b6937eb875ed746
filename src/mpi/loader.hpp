// Finding and opening the MPI library.
#pragma once

#include <cstdint>

namespace scoria::mpi {

inline constexpr const char* kLibraryVariable = "SCORIA_MPI_LIBRARY";

enum class Abi : std::uint8_t { mpich, open_mpi };

// Call it before any thread starts. The library is never closed, since MPI leaves handlers to run at exit.
void* open_library(Abi abi);

// Null if it has none of that name.
void* find_symbol(void* library, const char* name);

}  // namespace scoria::mpi

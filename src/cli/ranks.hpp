// A command under mpirun. Rank 0 carries it out, and the others each run a range of the model's layers for it.
#pragma once

#include <filesystem>
#include <memory>

#include "cli/inference_flags.hpp"
#include "mpi/ring.hpp"

namespace scoria::cli {

class Ranks {
 public:
  // Without a launcher it does nothing. With one, it refuses the flags that ranks cannot heed, and settles `--quant`.
  // On rank 0, models that load from now on are split over all ranks, and must be gone before this is.
  explicit Ranks(EngineFlags& flags);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  bool are_several() const { return are_several_; }
  bool follows() const { return ring_ != nullptr; }

  // Returns when rank 0 has finished.
  void follow(const std::filesystem::path& model, const EngineOptions& options);

 private:
  std::unique_ptr<mpi::Ring> ring_;  // unless this is rank 0
  bool are_several_;
};

}  // namespace scoria::cli

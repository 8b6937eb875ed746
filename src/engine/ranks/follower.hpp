// The work of a rank other than 0.
#pragma once

#include <functional>
#include <string>

#include "engine/devices.hpp"
#include "models/checkpoint.hpp"
#include "mpi/ring.hpp"

namespace scoria {

struct OwnModel {
  Checkpoint checkpoint;
  Device device;
  std::string identity;  // for Followers::check_same_model()
};

// Does what rank 0 asks, until that leaves. A failure, also of `open`, goes to rank 0, and only a lost rank is thrown.
void follow(mpi::Ring& ring, const std::function<OwnModel()>& open);

}  // namespace scoria

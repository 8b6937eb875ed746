#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/concessions.hpp"
#include "engine/devices.hpp"
#include "engine/runner.hpp"

namespace scoria {

// Makes plans for models on one choice of devices, by asking their back ends what each would take.
class Fitter {
 public:
  // `device` must outlive it.
  Fitter(const Device& device, Purpose purpose);

  // Throws if nothing fits, with the cause and a remedy.
  Fit fit(const Checkpoint& checkpoint);

  // With every concession up to `most`, whether or not that is needed, or enough.
  Fit tightest(const Checkpoint& checkpoint, Concessions most);

  // Loads a plan of this object's, which is then of no further use.
  Runner load(const Fit& fit) &&;

 private:
  class Search;

  Backend& backend(int site, const CacheShape& cache);
  const Device::Opener& opener_of(int site) const;

  const Device& device_;
  Purpose purpose_;
  struct Opened {
    std::unique_ptr<Backend> backend;
    CacheShape cache;
  };
  std::map<int, Opened> opened_;  // by site
};

}  // namespace scoria

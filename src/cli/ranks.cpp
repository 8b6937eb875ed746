#include "cli/ranks.hpp"

#include <csignal>
#include <utility>

#include "api/model_source.hpp"
#include "base/ascii.hpp"
#include "base/error.hpp"
#include "engine/ranks/follower.hpp"
#include "engine/ranks/followers.hpp"
#include "mpi/library.hpp"

namespace scoria::cli {

Ranks::Ranks(EngineFlags& flags) : are_several_(mpi::is_one_of_several()) {
  if (!are_several_) return;
  if (flags.quant && ascii_lowercase(*flags.quant) != "none") {
    fail(ErrorKind::invalid_argument,
         "Ranks load their files as they are. Drop --quant, and run `scoria quantize` first.");
  }
  if (!flags.options().further_devices.empty()) {
    fail(ErrorKind::invalid_argument, "A rank has one device. Name one in --device, and start a rank for each.");
  }
  flags.quant = "none";
  ring_ = mpi::join_ring();
  if (ring_->rank() == 0) lead(std::make_shared<Followers>(std::move(ring_)));
}

Ranks::~Ranks() {
  lead(nullptr);
}

void Ranks::follow(const std::filesystem::path& model, const EngineOptions& options) {
  // A launcher passes these to all ranks, and rank 0 needs the others until it has finished its replies.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);
  scoria::follow(*ring_, [&] {
    ModelSource source(model, options, {.is_traced = true});
    const Device device = select_device(options).confirmed();
    return OwnModel{source.weights_for(device, {}), device, source.identity()};
  });
}

}  // namespace scoria::cli

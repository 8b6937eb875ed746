// From EngineOptions to a drafter.
#pragma once

#include <memory>

#include "api/model_source.hpp"
#include "engine/drafting/drafter.hpp"

namespace scoria {

// Whether a model with these options is given guesses to check.
bool speculates(const EngineOptions& options);

// The one that the source's options ask for, or null. Call it before the model is planned: it adds what checking drafts
// needs to `purpose`, and takes a draft model's memory off the device's limit.
std::unique_ptr<Drafter> load_drafter(ModelSource& source, Device& device, Purpose& purpose);

}  // namespace scoria

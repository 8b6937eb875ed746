#pragma once

#include <string>

#include "hub/progress.hpp"
#include "quantize/progress.hpp"

namespace scoria::cli {

// A callback that shows downloads on standard error: a bar on a terminal, and a few plain lines anywhere else.
hub::ProgressCallback progress_bar();

// The same for the quantizing of a model.
quantize::Progress quantizing_bar(std::string model);

}  // namespace scoria::cli

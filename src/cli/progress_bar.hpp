#pragma once

#include "hub/progress.hpp"

namespace scoria::cli {

// A callback that shows downloads on standard error: a bar on a terminal, and a few plain lines anywhere else.
hub::ProgressCallback progress_bar();

}  // namespace scoria::cli

#pragma once

#include "hub/cache.hpp"
#include "hub/progress.hpp"
#include "hub/remote.hpp"

namespace scoria::hub {

// Makes sure that the cache has the file's blob, over several connections if it is large. Resumes an earlier download,
// tries again when the connection breaks, and gives the blob its name only once its size and hash are right.
void download(const Remote& remote, const RemoteFile& file, const Cache& cache, const ProgressCallback& on_progress);

// Whether `path` holds the very bytes that the hub has.
bool has_hash(const std::filesystem::path& path, const RemoteFile& file);

}  // namespace scoria::hub

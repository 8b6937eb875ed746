// What the self-check has found, kept in the cache folder so that it runs once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "graph/device_info.hpp"

namespace scoria {

struct Verdict {
  bool passed = false;
  std::string fault;  // one line, if it has not
};

// A file for one set of kernels on one GPU. It holds only for the driver and the kernels' code that it was made with.
class VerdictFile {
 public:
  VerdictFile(const DeviceInfo& gpu, std::string_view kernels, std::uint64_t kernels_fingerprint);

  // Empty if the file is missing, damaged, or of another version, driver or code.
  std::optional<Verdict> read() const;
  // Warns if it cannot.
  void write(const Verdict& verdict) const;

 private:
  std::filesystem::path path_;
  std::string heading_;
};

}  // namespace scoria

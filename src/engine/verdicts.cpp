#include "engine/verdicts.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/cache_file.hpp"
#include "base/log.hpp"
#include "base/system.hpp"

namespace scoria {
namespace {

constexpr int kVersion = 1;
constexpr std::size_t kMaxFileBytes = 8192;
constexpr std::string_view kPassed = "passed";
constexpr std::string_view kFailed = "failed: ";

// Two drivers of one GPU share its UUID, but give it different names.
std::string file_name(const DeviceInfo& gpu, std::string_view kernels) {
  const std::size_t id = std::hash<std::string>{}(fmt::format("{} {}", gpu.name, fmt::join(gpu.uuid, " ")));
  return fmt::format("{:016x}-{}.txt", id, kernels);
}

}  // namespace

VerdictFile::VerdictFile(const DeviceInfo& gpu, std::string_view kernels, std::uint64_t kernels_fingerprint)
    : path_(cache_folder() / "checks" / file_name(gpu, kernels)),
      heading_(fmt::format("scoria-check {}\n{}\n{}\n{} {:016x}\n", kVersion, gpu.name, gpu.driver, kernels,
                           kernels_fingerprint)) {}

std::optional<Verdict> VerdictFile::read() const {
  const std::unique_ptr<MappedFile> file = open_cache_file(path_, kMaxFileBytes);
  const std::string_view text = file ? file->text() : "";
  if (!text.starts_with(heading_) || text.find('\n', heading_.size()) != text.size() - 1) return std::nullopt;
  const std::string_view line = text.substr(heading_.size(), text.size() - heading_.size() - 1);
  if (line == kPassed) return Verdict{.passed = true};
  const bool is_text = std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; });
  if (!is_text || !line.starts_with(kFailed) || line == kFailed) return std::nullopt;
  return Verdict{.fault = std::string(line.substr(kFailed.size()))};
}

void VerdictFile::write(const Verdict& verdict) const {
  if (replace_cache_file(path_, {heading_, verdict.passed ? kPassed : kFailed, verdict.fault, "\n"})) return;
  log_warning("Cannot write {}, so the next start will check the GPU again. Set SCORIA_HOME to a writable folder.",
              quoted_path(path_));
}

}  // namespace scoria

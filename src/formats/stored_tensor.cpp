#include "formats/stored_tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/diagnosis.hpp"

namespace scoria {
namespace {

// Small enough that no size in bytes overflows.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 48;

void check_names(std::span<const StoredTensor> tensors) {
  std::unordered_map<std::string_view, const StoredTensor*> by_name;
  for (const StoredTensor& tensor : tensors) {
    const StoredTensor* first = by_name.emplace(tensor.name, &tensor).first->second;
    if (first == &tensor) continue;
    if (first->file == tensor.file) tensor.fail_damaged("is listed twice");
    fail(ErrorKind::bad_file, "{} and {} both hold {}, so one is from another set. Download them again.",
         quoted_path(first->file->path()), quoted_path(tensor.file->path()), in_quotes(tensor.name));
  }
}

void check_overlaps(std::span<const StoredTensor> tensors) {
  std::vector<const StoredTensor*> by_address;
  for (const StoredTensor& tensor : tensors) {
    if (!tensor.bytes.empty()) by_address.push_back(&tensor);
  }
  std::ranges::sort(by_address, {}, [](const StoredTensor* tensor) { return tensor->bytes.data(); });
  for (std::size_t i = 1; i < by_address.size(); ++i) {
    const StoredTensor& before = *by_address[i - 1];
    const StoredTensor& tensor = *by_address[i];
    if (before.file == tensor.file && before.bytes.data() + before.bytes.size() > tensor.bytes.data()) {
      tensor.fail_damaged("overlaps " + in_quotes(before.name));
    }
  }
}

}  // namespace

std::int64_t StoredTensor::elements() const {
  std::int64_t product = 1;  // of the sizes other than 0, which would hide an absurd one
  for (const std::int64_t size : shape) {
    if (size < 0 || size > kMaxElements / product) fail_damaged(fmt::format("has the impossible shape {}", shape));
    product *= std::max<std::int64_t>(size, 1);
  }
  return std::ranges::count(shape, 0) == 0 ? product : 0;
}

void StoredTensor::locate(std::uint64_t data_start, std::uint64_t offset, std::uint64_t size) {
  std::uint64_t end = 0;
  if (__builtin_add_overflow(data_start, offset, &end) || __builtin_add_overflow(end, size, &end)) {
    fail_damaged("has an impossible offset");
  }
  const auto whole = file->bytes();
  if (end > whole.size()) {
    fail(ErrorKind::bad_file, "{} is cut off: it has {} bytes, but tensor {} ends at byte {}. Download it again.",
         quoted_path(file->path()), whole.size(), in_quotes(name), end);
  }
  bytes = whole.subspan(end - size, size);
}

void StoredTensor::fail_damaged(std::string_view fault) const {
  scoria::fail_damaged(quoted_path(file->path()), fmt::format("tensor {} {}", in_quotes(name), fault));
}

void check_distinct(std::span<const StoredTensor> tensors) {
  check_names(tensors);
  check_overlaps(tensors);
}

}  // namespace scoria

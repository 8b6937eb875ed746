#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::cpu {

// Zeroed floats. The system provides the pages of a large buffer only as they are first written.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t bytes, std::string_view purpose) : data_(std::calloc(bytes, 1)), bytes_(bytes) {
    if (!data_ && bytes > 0) {
      fail(ErrorKind::out_of_memory, "Cannot get {} of memory for {}. Use a lower --context, or a smaller model.",
           human_size(bytes), purpose);
    }
  }

  float* data() const { return static_cast<float*>(data_.get()); }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::unique_ptr<void, Free> data_;
  std::size_t bytes_ = 0;
};

}  // namespace scoria::cpu

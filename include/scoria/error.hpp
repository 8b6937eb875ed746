#pragma once

#include <scoria/export.hpp>
#include <stdexcept>
#include <string>

namespace scoria {

enum class ErrorKind {
  invalid_argument,  // a setting or request that cannot be right
  not_found,         // no such file, model or device
  bad_file,          // cut off, damaged or of another format
  unsupported,       // valid, but not something that scoria implements
  context_overflow,  // the prompt does not fit the context
  out_of_memory,
  io,      // the file system or the network failed
  device,  // the GPU or its driver failed, or the model's arithmetic did
};

// What scoria throws. `what()` is one line that names the cause and the remedy.
class SCORIA_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace scoria

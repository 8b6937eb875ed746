// Failures as clients see them.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace scoria::server {

inline constexpr std::string_view kMessagesPath = "/v1/messages";
inline constexpr const char* kOverflowCode = "context_length_exceeded";

struct HttpError : std::runtime_error {
  HttpError(int http_status, std::string error_code, const std::string& message, std::string parameter = {})
      : std::runtime_error(message), status(http_status), code(std::move(error_code)), param(std::move(parameter)) {}

  // In Anthropic's shape for a path of Anthropic's, and otherwise in OpenAI's.
  std::string body(std::string_view path = {}) const;

  int status;
  std::string code;   // may be empty
  std::string param;  // likewise
};

HttpError to_http_error(const std::exception_ptr& failure);

}  // namespace scoria::server

// Failures as clients see them.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace scoria::server {

struct HttpError : std::runtime_error {
  HttpError(int http_status, std::string error_code, const std::string& message, std::string parameter = {})
      : std::runtime_error(message), status(http_status), code(std::move(error_code)), param(std::move(parameter)) {}

  // In OpenAI's shape.
  std::string body() const;

  int status;
  std::string code;   // may be empty
  std::string param;  // likewise
};

HttpError to_http_error(const std::exception_ptr& failure);

}  // namespace scoria::server

#include "server/http_error.hpp"

#include <new>

#include "base/json.hpp"
#include "base/request_field.hpp"
#include "server/or_null.hpp"

namespace scoria::server {
namespace {

const char* type_of(int status) {
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 429: return "rate_limit_error";
    default: return status < 500 ? "invalid_request_error" : "server_error";
  }
}

const char* anthropic_type_of(int status) {
  switch (status) {
    case 404: return "not_found_error";
    case 413: return "request_too_large";
    case 503: return "overloaded_error";
    default: return status < 500 ? type_of(status) : "api_error";
  }
}

std::string anthropic_body(const HttpError& error) {
  // These words make Claude Code compact its history and try again.
  const std::string cue = error.code == kOverflowCode ? "prompt is too long: " : "";
  return json_text(
      {{"type", "error"}, {"error", {{"type", anthropic_type_of(error.status)}, {"message", cue + error.what()}}}});
}

HttpError from_engine(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::invalid_argument: return {400, "", error.what()};
    case ErrorKind::unsupported: return {400, "unsupported", error.what()};
    case ErrorKind::context_overflow: return {400, kOverflowCode, error.what()};
    default: return {500, "", error.what()};
  }
}

}  // namespace

std::string HttpError::body(std::string_view path) const {
  if (path.starts_with(kMessagesPath)) return anthropic_body(*this);
  return json_text(
      {{"error",
        {{"message", what()}, {"type", type_of(status)}, {"param", or_null(param)}, {"code", or_null(code)}}}});
}

HttpError to_http_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const HttpError& error) {
    return error;
  } catch (const FieldError& error) {
    return {400, "", error.what(), error.path()};
  } catch (const Error& error) {
    return from_engine(error);
  } catch (const std::bad_alloc&) {
    return {500, "", "The server is out of memory. Try again later, or with a smaller request."};
  } catch (const std::exception& error) {
    return {500, "", error.what()};
  }
}

}  // namespace scoria::server

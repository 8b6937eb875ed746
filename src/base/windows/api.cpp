#include "base/windows/api.hpp"

#include <sddl.h>

#include <array>
#include <cstddef>

namespace scoria::windows {

std::error_code last_error() {
  switch (const DWORD code = GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE: return std::make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_DISK_QUOTA_EXCEEDED: return std::make_error_code(std::errc::no_space_on_device);
    case ERROR_FILE_TOO_LARGE: return std::make_error_code(std::errc::file_too_large);
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_COMMITMENT_LIMIT: return std::make_error_code(std::errc::not_enough_memory);
    default: return {static_cast<int>(code), std::system_category()};
  }
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), bytes.data(),
                                   static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::wstring widen(std::string_view text) {
  std::wstring units(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  units.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, units.data(), size));
  return units;
}

Permissions::Permissions(const std::wstring& sddl) {
  if (ConvertStringSecurityDescriptorToSecurityDescriptorW(sddl.c_str(), SDDL_REVISION_1,
                                                           &attributes_.lpSecurityDescriptor, nullptr) == FALSE) {
    throw std::system_error(last_error(), "Windows refused a list of permissions");
  }
}

Permissions::~Permissions() {
  LocalFree(attributes_.lpSecurityDescriptor);
}

std::wstring user_sid() {
  struct {
    TOKEN_USER token;
    std::array<std::byte, SECURITY_MAX_SID_SIZE> room;
  } user{};
  HANDLE token = nullptr;
  const bool is_open = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) != FALSE;
  const Handle owner(token);
  DWORD size = 0;
  wchar_t* text = nullptr;
  if (!is_open || GetTokenInformation(token, TokenUser, &user, sizeof user, &size) == FALSE ||
      ConvertSidToStringSidW(user.token.User.Sid, &text) == FALSE) {
    throw std::system_error(last_error(), "Windows does not say who the user is");
  }
  std::wstring sid = text;
  LocalFree(text);
  return sid;
}

}  // namespace scoria::windows

// What the code that calls Windows has in common. Only files in a folder windows/ include it, because of its macros.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace scoria::windows {

// It compares equal to the std::errc of the same meaning.
std::error_code last_error();

// Between UTF-16 and UTF-8. A broken character becomes U+FFFD.
std::string narrow(std::wstring_view text);
std::wstring widen(std::string_view text);

struct Close {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, Close>;

// Who may use an object that is made with it.
class Permissions {
 public:
  explicit Permissions(const std::wstring& sddl);
  ~Permissions();
  Permissions(const Permissions&) = delete;
  Permissions& operator=(const Permissions&) = delete;

  SECURITY_ATTRIBUTES* attributes() { return &attributes_; }

 private:
  SECURITY_ATTRIBUTES attributes_{.nLength = sizeof(SECURITY_ATTRIBUTES)};
};

// The process's user, as SDDL names one.
std::wstring user_sid();

}  // namespace scoria::windows

#include "base/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/windows/api.hpp"

// These need windows.h first.
#include <aclapi.h>

namespace scoria {
namespace {

using windows::last_error;

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kLargestTransfer = std::size_t{64} << 20U;  // network drives refuse much more
constexpr std::uint64_t kAtTheEnd = ~std::uint64_t{0};

// A lock of Windows bars reading and writing too, so it lies on a byte that no file has.
constexpr std::uint64_t kLockedByte = std::uint64_t{1} << 62U;

HANDLE native(std::intptr_t handle) {
  return reinterpret_cast<HANDLE>(handle);
}

OVERLAPPED at(std::uint64_t position) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(position);
  place.OffsetHigh = static_cast<DWORD>(position >> 32U);
  return place;
}

// Folders open only with the flag.
HANDLE open_existing(const std::filesystem::path& path, DWORD access) {
  return CreateFileW(path.c_str(), access, kShareAll, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

HANDLE open_or_make(const std::filesystem::path& path, SECURITY_ATTRIBUTES* permissions, DWORD flags) {
  return CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, kShareAll, permissions, OPEN_ALWAYS, flags, nullptr);
}

// Null if the file cannot be looked at.
windows::Handle open_for_facts(const std::filesystem::path& path) {
  HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
  return windows::Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

std::optional<std::array<DWORD, 3>> identity_of(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileInformationByHandle(file, &facts) == FALSE) return std::nullopt;
  return std::array{facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow};
}

bool take_lock(HANDLE file, DWORD flags) {
  OVERLAPPED place = at(kLockedByte);
  return LockFileEx(file, flags, 0, 1, 0, &place) != FALSE;
}

bool set_size(HANDLE file, FILE_INFO_BY_HANDLE_CLASS which, std::uint64_t bytes) {
  auto size = static_cast<LONGLONG>(bytes);
  return SetFileInformationByHandle(file, which, &size, sizeof size) != FALSE;
}

}  // namespace

File::File(const std::filesystem::path& path, Use use, Failure fail) : fail_(std::move(fail)) {
  std::optional<windows::Permissions> owner_alone;
  if (use == Use::append) owner_alone.emplace(L"D:P(A;;FA;;;" + windows::user_sid() + L")");
  HANDLE file = nullptr;
  if (use == Use::read) {
    file = open_existing(path, GENERIC_READ);
  } else if (owner_alone) {
    file = open_or_make(path, owner_alone->attributes(), FILE_ATTRIBUTE_NORMAL);
  } else {
    file = open_or_make(path, nullptr, FILE_FLAG_OPEN_REPARSE_POINT);
  }
  if (file == INVALID_HANDLE_VALUE) fail_("opened", last_error());
  handle_ = reinterpret_cast<std::intptr_t>(file);
}

// Windows frees the locks of a closed file only when it gets round to it.
File::~File() {
  unlock();
  CloseHandle(native(handle_));
}

File::Kind File::kind() const {
  if (GetFileType(native(handle_)) != FILE_TYPE_DISK) return Kind::other;
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileInformationByHandle(native(handle_), &facts) == FALSE) fail_("read", last_error());
  return (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Kind::folder : Kind::regular;
}

std::uint64_t File::size() const {
  LARGE_INTEGER size{};
  if (GetFileSizeEx(native(handle_), &size) == FALSE) fail_("read", last_error());
  return static_cast<std::uint64_t>(size.QuadPart);
}

std::optional<File::Version> File::version() const {
  FILE_BASIC_INFO times{};
  LARGE_INTEGER size{};
  if (GetFileSizeEx(native(handle_), &size) == FALSE ||
      GetFileInformationByHandleEx(native(handle_), FileBasicInfo, &times, sizeof times) == FALSE) {
    return std::nullopt;
  }
  return Version{static_cast<std::uint64_t>(size.QuadPart), times.LastWriteTime.QuadPart};
}

bool File::is_at(const std::filesystem::path& path) const {
  const windows::Handle named = open_for_facts(path);
  return named && identity_of(named.get()) == identity_of(native(handle_));
}

std::size_t File::read_some(std::uint64_t position, std::span<std::byte> bytes) const {
  OVERLAPPED place = at(position);
  const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kLargestTransfer));
  DWORD got = 0;
  if (ReadFile(native(handle_), bytes.data(), wanted, &got, &place) == FALSE && GetLastError() != ERROR_HANDLE_EOF) {
    fail_("read", last_error());
  }
  return got;
}

std::size_t File::write_some(std::optional<std::uint64_t> position, std::span<const std::byte> bytes) const {
  OVERLAPPED place = at(position.value_or(kAtTheEnd));
  const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kLargestTransfer));
  DWORD put = 0;
  if (WriteFile(native(handle_), bytes.data(), wanted, &put, &place) == FALSE) fail_("written", last_error());
  return put;
}

// A file that is not sparse takes all its room at once.
void File::resize(std::uint64_t size) const {
  if (!set_size(native(handle_), FileEndOfFileInfo, size)) fail_("written", last_error());
}

// Asking for less room than the file has would cut it, and another process may be appending. So this only looks.
void File::reserve(std::uint64_t more_bytes) const {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetFinalPathNameByHandleW(native(handle_), path.data(), static_cast<DWORD>(path.size()), 0));
  path.resize(path.rfind(L'\\') + 1);
  ULARGE_INTEGER room{};
  if (!path.empty() && GetDiskFreeSpaceExW(path.c_str(), &room, nullptr, nullptr) != FALSE &&
      room.QuadPart < more_bytes) {
    fail_("written", std::make_error_code(std::errc::no_space_on_device));
  }
}

void File::sync() const {
  if (FlushFileBuffers(native(handle_)) == FALSE) fail_("written", last_error());
}

File::Attempt File::try_lock() const {
  if (take_lock(native(handle_), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY)) return Attempt::locked;
  return GetLastError() == ERROR_LOCK_VIOLATION ? Attempt::held_by_another : Attempt::unsupported;
}

void File::lock() const {
  if (!take_lock(native(handle_), LOCKFILE_EXCLUSIVE_LOCK)) fail_("locked", last_error());
}

void File::unlock() const {
  OVERLAPPED place = at(kLockedByte);
  UnlockFileEx(native(handle_), 0, 1, 0, &place);
}

bool File::is_locked_by_another() const {
  if (!take_lock(native(handle_), LOCKFILE_FAIL_IMMEDIATELY)) return GetLastError() == ERROR_LOCK_VIOLATION;
  unlock();
  return false;
}

void* File::map(std::size_t size) const {
  const windows::Handle section(CreateFileMappingW(native(handle_), nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* const address = section ? MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (address == nullptr) fail_("read", last_error());
  return address;
}

void File::unmap(void* address, std::size_t /*size*/) {
  UnmapViewOfFile(address);
}

bool is_lack_of_room(std::error_code error) {
  return error == std::errc::no_space_on_device || error == std::errc::file_too_large;
}

bool is_open_to_others(const std::filesystem::path& path) {
  ACL* list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, &list, nullptr,
                            &descriptor) != ERROR_SUCCESS) {
    return false;
  }
  bool is_open = list == nullptr;  // as on FAT
  void* entry = nullptr;
  for (DWORD i = 0; !is_open && GetAce(list, i, &entry) != FALSE; ++i) {
    auto& grant = *static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (grant.Header.AceType != ACCESS_ALLOWED_ACE_TYPE || (grant.Mask & FILE_READ_DATA) == 0) continue;
    is_open = std::ranges::any_of(std::array{WinWorldSid, WinAuthenticatedUserSid, WinBuiltinUsersSid},
                                  [&](WELL_KNOWN_SID_TYPE group) { return IsWellKnownSid(&grant.SidStart, group); });
  }
  LocalFree(descriptor);
  return is_open;
}

std::string change_stamp(const std::filesystem::path& path, std::error_code& error) {
  const windows::Handle file = open_for_facts(path);
  FILE_BASIC_INFO times{};
  LARGE_INTEGER size{};
  const bool is_known = file && GetFileSizeEx(file.get(), &size) != FALSE &&
                        GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times) != FALSE;
  error = is_known ? std::error_code() : last_error();
  return fmt::format("{} {} {}", size.QuadPart, times.LastWriteTime.QuadPart, times.ChangeTime.QuadPart);
}

}  // namespace scoria

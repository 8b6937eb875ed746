// What can be asked of an audit log. None of it changes the log, or holds up a writer.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trust/record.hpp"

namespace scoria::trust {

// Oldest first, and without a torn one.
std::vector<std::string> last_lines(const std::filesystem::path& log, int count);

// Searches from the newest record back. Throws ErrorKind::not_found for one that `key` has not signed.
std::optional<Receipt> find_receipt(const std::filesystem::path& log, std::string_view id, const DeviceKey& key);

struct Chain {
  std::uint64_t records = 0;
  Bytes key;                     // that has signed them all
  std::optional<Digest> head;    // the last line's hash
  std::uint64_t torn_bytes = 0;  // at the end, where the next writer will find them
};

// `check_key` gets the first record's key, and throws if it is not to be trusted.
// Throws ErrorKind::bad_file for the first line that is not a record, is signed by another key than the first, or does
// not follow the one before it; and if no line has the hash `saved_head`.
Chain verify_chain(const std::filesystem::path& log, const std::function<void(const Bytes&)>& check_key,
                   const std::optional<Digest>& saved_head = {});

}  // namespace scoria::trust

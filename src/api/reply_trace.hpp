// What a record's salted hashes are made of. docs/audit.md gives the bytes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/reply_decoder.hpp"
#include "base/json_fwd.hpp"
#include "trust/blake3.hpp"

namespace scoria {

// In hex. The name keeps equal bytes of two parts from having equal hashes.
std::string salted_hash(const trust::Digest& salt, std::string_view part, std::span<const std::byte> bytes);

inline std::string salted_hash(const trust::Digest& salt, std::string_view part, std::string_view text) {
  return salted_hash(salt, part, std::as_bytes(std::span(text)));
}

// A reply so far, as the model made it and as its reader got it. It needs Reading::gives_tokens.
class ReplyTrace {
 public:
  void add(const ReplyEvent& event);

  int tokens() const { return static_cast<int>(tokens_.size()); }
  const std::string& text() const { return text_; }

  // An object with `output` and `text`, and with `reasoning` and `tool_calls` if there are any.
  Json hashes(const trust::Digest& salt) const;

 private:
  std::vector<TokenId> tokens_;
  std::string text_;
  std::string reasoning_;
  std::string calls_;
};

}  // namespace scoria

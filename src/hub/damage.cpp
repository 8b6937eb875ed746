#include "hub/damage.hpp"

#include "base/error.hpp"
#include "base/text_file.hpp"
#include "formats/folder_search.hpp"
#include "formats/gguf.hpp"
#include "formats/safetensors.hpp"

namespace scoria::hub {
namespace {

// To parse a tokenizer.json would take longer than to load it. Nor is a typo in an edit a reason to undo the edit.
bool has_ends_of_json(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return false;
  const char last = text[text.find_last_not_of(kSpaces)];
  return (text[first] == '{' && last == '}') || (text[first] == '[' && last == ']');
}

}  // namespace

bool is_malformed(const std::filesystem::path& path) {
  try {
    if (has_extension(path, ".json")) return !has_ends_of_json(read_text_file(path));
    if (has_extension(path, ".safetensors")) read_safetensors(std::make_shared<const MappedFile>(path));
    if (has_extension(path, ".gguf")) read_gguf(path);
    return false;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::bad_file;
  }
}

}  // namespace scoria::hub

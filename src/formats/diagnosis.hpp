// Errors that every reader of model files shares. `origin` is a quoted path.
#pragma once

#include <string>
#include <string_view>

namespace scoria {

[[noreturn]] void fail_damaged(std::string_view origin, std::string_view fault);

// `value` is ready to print.
[[noreturn]] void fail_unimplemented(std::string_view origin, std::string_view key, std::string_view value);

// decode_text(), which refuses what a failed download or a mix-up leaves in a text file's place: a Git LFS pointer, a
// web page, an archive or a pickle.
std::string decode_model_text(std::string_view bytes, std::string_view origin);

// Throws an error that says what `bytes` is, given that it is not `wanted` ("a GGUF file").
[[noreturn]] void fail_foreign(std::string_view bytes, std::string_view origin, std::string_view wanted);

}  // namespace scoria

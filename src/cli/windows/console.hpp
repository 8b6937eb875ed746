// What only a console of Windows needs. The C library would read it in a code page, and end only at Ctrl-Z.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace scoria::cli {

// In UTF-8 and ending in LF, with the console's own editing and history. Empty after Ctrl-C, and nothing after Ctrl-D
// or Ctrl-Z.
std::optional<std::string> read_console_line();

std::string read_console_to_end();

// In UTF-16: the C library may hand a console one byte at a time, and each then stands for a broken character.
bool write_to_console(std::FILE* stream, std::string_view text);

// Whether keys wait to be read, as in the middle of a paste.
bool has_typed_ahead();

// Undoes what prepare_streams() did to the console, which outlasts the program.
void restore_console();

}  // namespace scoria::cli

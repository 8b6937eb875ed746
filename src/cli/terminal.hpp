// The standard streams.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

namespace scoria::cli {

// Once, at the start. The streams carry UTF-8 and bytes as they are, and failures to write are alike everywhere.
void prepare_streams();

bool is_terminal(std::FILE* stream);

// In characters, of the terminal on stderr; 0 if there is none.
std::size_t terminal_width();

// Whether a pipe or file on standard input has bytes ready. It neither waits nor reads.
bool has_piped_input();

// All of standard input, as it is. It may be as long as a text file.
std::string read_standard_input();

// Writes to stdout and flushes. Throws if that fails, as on a full disk.
void print_result(std::string_view text);

// Writes text to stderr: faint and without controls on a terminal, and as it is anywhere else.
void print_aside(std::string_view text);

// Writes a line to stderr, with line breaks and control characters made visible.
void print_remark(std::string_view line);

// UTF-8 text that cannot command a terminal: control characters other than newline and tab become visible symbols.
std::string without_controls(std::string_view text);

}  // namespace scoria::cli

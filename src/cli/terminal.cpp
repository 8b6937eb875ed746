#include "cli/terminal.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/operating_system.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"
#include "cli/windows/console.hpp"

namespace scoria::cli {
namespace {

std::string last_system_error() {
  return std::generic_category().message(errno);
}

// Unicode's Control Pictures block starts at U+2400, in the order of the codes.
std::string control_picture(unsigned char code) {
  return {'\xE2', '\x90', static_cast<char>(code == 0x7F ? 0xA1 : 0x80 + code)};
}

bool write_and_flush(std::FILE* stream, std::string_view text) {
  if constexpr (kIsWindows) {
    if (is_terminal(stream)) return write_to_console(stream, text);
  }
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

std::string read_standard_input() {
  if constexpr (kIsWindows) {
    if (is_terminal(stdin)) return read_console_to_end();
  }
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (std::feof(stdin) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stdin));
    if (std::ferror(stdin) != 0) fail(ErrorKind::io, "Cannot read standard input: {}.", last_system_error());
    if (text.size() > kMaxTextFileBytes) {
      fail(ErrorKind::io, "Standard input is longer than {}. Send less.", human_size(kMaxTextFileBytes));
    }
  }
  return text;
}

void print_result(std::string_view text) {
  if (!write_and_flush(stdout, text)) {
    fail(ErrorKind::io, "Cannot write to standard output: {}.", last_system_error());
  }
}

void print_aside(std::string_view text) {
  std::string shown(text);
  if (is_terminal(stderr)) {
    const bool plain = environment_variable("TERM") == "dumb" || !environment_variable("NO_COLOR").value_or("").empty();
    // Each piece ends its own style, so that none is left on if the program is killed.
    shown = plain ? without_controls(text) : "\x1b[2m" + without_controls(text) + "\x1b[22m";
  }
  write_and_flush(stderr, shown);
}

void print_remark(std::string_view line) {
  std::string shown;
  for (const char c : without_controls(line)) shown += c == '\n' ? control_picture('\n') : std::string(1, c);
  shown += '\n';
  write_and_flush(stderr, shown);
}

std::string without_controls(std::string_view text) {
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == '\r' && next == '\n') continue;
    if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F) {
      shown += control_picture(byte);
    } else if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // C1 controls, which have no pictures
      shown += "\uFFFD";
      ++i;
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace scoria::cli

#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

namespace scoria::cli {

void prepare_streams() {
  std::signal(SIGPIPE, SIG_DFL);  // a closed pipe ends the program quietly, whatever the parent has set
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on files' sizes is an error like a full disk
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0;
}

bool has_piped_input() {
  int waiting = 0;
  return !is_terminal(stdin) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace scoria::cli

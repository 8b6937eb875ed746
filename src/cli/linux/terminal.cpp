#include "cli/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

namespace scoria::cli {

void prepare_streams() {
  // The next file to be opened, such as the audit log, would take a closed stream's number and get its text. This
  // stand-in is open the wrong way round, so using it still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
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

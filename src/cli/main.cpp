#include <exception>
#include <new>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/command_line.hpp"
#include "cli/command_table.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

void print_log_line(LogLevel level, std::string_view line) {
  print_remark(fmt::format("{}{}", level == LogLevel::warning ? "warning: " : "", line));
}

int report_failure(std::string_view message, int status) {
  print_remark(fmt::format("error: {}", message));
  return status;
}

}  // namespace
}  // namespace scoria::cli

int main(int argc, char** argv) {
  using namespace scoria;
  using namespace scoria::cli;
  prepare_streams();
  try {
    set_log_sink(print_log_line);
    const std::vector<NamedCommand> commands = all_commands();
    if (Command* command = parse_command_line(argc, argv, commands, SCORIA_VERSION)) command->run();
    return 0;
  } catch (const Error& error) {
    return report_failure(error.what(), error.kind() == ErrorKind::invalid_argument ? kWrongUsage : kFailure);
  } catch (const std::bad_alloc&) {
    return report_failure("Out of memory. Use a smaller model or a smaller --context.", kFailure);
  } catch (const std::exception& error) {
    return report_failure(error.what(), kFailure);
  }
}

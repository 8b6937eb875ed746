#include <csignal>
#include <exception>
#include <new>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

std::vector<NamedCommand> all_commands() {
  std::vector<NamedCommand> commands;
  commands.push_back({"run", "Chat with a model, or answer one prompt", make_run_command()});
  commands.push_back({"serve", "Serve a model through the OpenAI API", make_serve_command()});
  commands.push_back({"pull", "Download a model", make_pull_command()});
  commands.push_back({"list", "List the downloaded models, and whether they fit", make_list_command()});
  commands.push_back({"rm", "Delete a downloaded model", make_rm_command()});
  commands.push_back({"quantize", "Write a 16-bit model as a smaller GGUF file", make_quantize_command()});
  commands.push_back({"cache", "List or delete the quantized weights that are kept", make_cache_command()});
  commands.push_back({"audit", "Read, check and replay the records of answers", make_audit_command()});
  commands.push_back({"bench", "Measure the speed of prefill and decoding", make_bench_command()});
  commands.push_back({"perplexity", "Measure how well a model predicts a text", make_perplexity_command()});
  commands.push_back({"devices", "List the devices that can run a model", make_devices_command()});
  commands.push_back({"selftest", "Check every kernel against an f64 reference", make_selftest_command()});
  commands.push_back({"inspect", "Show a model's metadata and tensors", make_inspect_command()});
  commands.push_back({"verify", "Hash a model, and check its publisher's signatures", make_verify_command()});
  commands.push_back({"sign", "Write a signed manifest for a model", make_sign_command()});
  commands.push_back({"keys", "Show this device's key, and trust those of publishers", make_keys_command()});
  commands.push_back({"tokenize", "Turn standard input into token ids", make_tokenize_command()});
  commands.push_back(
      {"prompt", "Render the chat request on standard input as the model sees it", make_prompt_command()});
  return commands;
}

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
  std::signal(SIGPIPE, SIG_DFL);  // a closed pipe ends the program quietly, whatever the parent has set
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on files' sizes is an error like a full disk
  try {
    set_log_sink(print_log_line);
    const std::vector<NamedCommand> commands = all_commands();
    if (Command* command = parse_command_line(argc, argv, commands, SCORIA_VERSION)) command->run();
    print_result("");  // shows a write error that buffering has hidden
    return 0;
  } catch (const Error& error) {
    return report_failure(error.what(), error.kind() == ErrorKind::invalid_argument ? kWrongUsage : kFailure);
  } catch (const std::bad_alloc&) {
    return report_failure("Out of memory. Use a smaller model or a smaller --context.", kFailure);
  } catch (const std::exception& error) {
    return report_failure(error.what(), kFailure);
  }
}

// One file per command defines these. main.cpp gives each its name and summary.
#pragma once

#include <memory>

#include "cli/command.hpp"

namespace scoria::cli {

[[gnu::weak]] std::unique_ptr<Command> make_run_command();
[[gnu::weak]] std::unique_ptr<Command> make_bench_command();
[[gnu::weak]] std::unique_ptr<Command> make_devices_command();
[[gnu::weak]] std::unique_ptr<Command> make_selftest_command();
[[gnu::weak]] std::unique_ptr<Command> make_inspect_command();
[[gnu::weak]] std::unique_ptr<Command> make_tokenize_command();
[[gnu::weak]] std::unique_ptr<Command> make_prompt_command();

}  // namespace scoria::cli

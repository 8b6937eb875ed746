// One file per command defines these. command_table.cpp gives each its name and summary.
#pragma once

#include <memory>

#include "cli/command.hpp"

namespace scoria::cli {

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_serve_command();
std::unique_ptr<Command> make_audit_command();
std::unique_ptr<Command> make_pull_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_rm_command();
std::unique_ptr<Command> make_quantize_command();
std::unique_ptr<Command> make_cache_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_perplexity_command();
std::unique_ptr<Command> make_devices_command();
std::unique_ptr<Command> make_selftest_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_verify_command();
std::unique_ptr<Command> make_sign_command();
std::unique_ptr<Command> make_keys_command();
std::unique_ptr<Command> make_tokenize_command();
std::unique_ptr<Command> make_prompt_command();
std::unique_ptr<Command> make_completions_command();

}  // namespace scoria::cli

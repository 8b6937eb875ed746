// scoria completions: a shell's script, written from the parameters that the commands state.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "cli/command_table.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

// A flag or a positional argument, as far as a shell cares.
struct Word {
  std::string name;
  std::string help;
  std::string choices;  // with spaces between them
  bool takes_value = false;
  bool takes_file = false;  // any text may be a path
  bool repeats = false;

  bool is_flag() const { return name.starts_with('-'); }
};

template <typename... Targets>
bool points_to(const Parameter& parameter) {
  return (std::holds_alternative<Targets*>(parameter.target) || ...);
}

std::vector<Word> words_of(const NamedCommand& named) {
  std::vector<Word> words;
  for (const Parameter& parameter : named.command->parameters()) {
    const bool is_text = points_to<std::string, std::optional<std::string>, std::vector<std::string>>(parameter);
    words.push_back({.name = parameter.name,
                     .help = parameter.help,
                     .choices = fmt::to_string(fmt::join(parameter.choices, " ")),
                     .takes_value = !points_to<bool, std::optional<bool>>(parameter),
                     .takes_file = is_text && parameter.choices.empty(),
                     .repeats = points_to<std::vector<std::string>>(parameter)});
    if (points_to<std::optional<bool>>(parameter)) {
      words.push_back({"--no-" + parameter.name.substr(2), "The opposite of " + parameter.name});
    }
  }
  words.push_back({"--help", "Show the flags, with examples"});
  return words;
}

// Puts `prefix` before each of the `signs` in `text`.
std::string escaped(std::string_view text, std::string_view signs, std::string_view prefix = "\\") {
  std::string result;
  for (const char sign : text) {
    if (signs.find(sign) != std::string_view::npos) result += prefix;
    result += sign;
  }
  return result;
}

std::string bash_script(std::span<const NamedCommand> commands) {
  std::string names;
  std::string cases;
  for (const NamedCommand& named : commands) {
    names += named.name + ' ';
    std::string flags;
    std::string first_argument;
    for (const Word& word : words_of(named)) {
      if (!word.is_flag()) {
        if (!word.choices.empty()) first_argument = word.choices;
        continue;
      }
      flags += ' ' + word.name;
      if (word.takes_file) {
        cases += fmt::format("    '{} {}') return ;;\n", named.name, word.name);
      } else if (word.takes_value) {
        cases += fmt::format("    '{} {}') offers='{}' files=+o ;;\n", named.name, word.name, word.choices);
      }
    }
    cases += fmt::format("    '{} '*) flags='{}'; ((COMP_CWORD == 2)) && offers='{}' ;;\n", named.name, flags.substr(1),
                         first_argument);
  }
  return fmt::format(R"(# shellcheck shell=bash
_scoria() {{
  local word=$2 previous=$3 flags='' offers='' files=-o
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "${{COMP_WORDS[1]}} $previous" in
{}  esac
  ((COMP_CWORD == 1)) && flags='--help --version' offers='{}' files=+o
  [[ $word == -* && $flags ]] && offers=$flags
  compopt "$files" default 2>/dev/null
  read -ra COMPREPLY -d '' < <(compgen -W "$offers" -- "$word")
  return 0
}}
complete -o default -F _scoria scoria
)",
                     cases, names);
}

std::string zsh_specification(const Word& word) {
  const std::string action = word.takes_file ? "_files" : word.choices.empty() ? " " : '(' + word.choices + ')';
  if (!word.is_flag()) return fmt::format("{}:{}:{}", word.repeats ? "*" : "", word.name, action);
  const std::string help = escaped(word.help, R"([]:\)");
  if (!word.takes_value) return fmt::format("{}[{}]", word.name, help);
  return fmt::format("{}{}=[{}]:value:{}", word.repeats ? "*" : "", word.name, help, action);
}

std::string zsh_script(std::span<const NamedCommand> commands) {
  const auto in_apostrophes = [](std::string_view text) { return '\'' + escaped(text, "'", R"('\')") + '\''; };
  std::string summaries;
  std::string cases;
  for (const NamedCommand& named : commands) {
    summaries += "\n      " + in_apostrophes(named.name + ':' + named.summary);
    cases += fmt::format("    {}) _arguments", named.name);
    for (const Word& word : words_of(named)) cases += " \\\n      " + in_apostrophes(zsh_specification(word));
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef scoria
_scoria() {{
  if ((CURRENT == 2)); then
    local -a summaries=({})
    _describe command summaries || compadd -- --help --version
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# As a file in $fpath this is the function's first call. Otherwise it is being sourced.
if [[ $funcstack[1] == _scoria ]]; then _scoria "$@"; else compdef _scoria scoria; fi
)",
                     summaries, cases);
}

std::string fish_script(std::span<const NamedCommand> commands) {
  std::string script = R"(function __scoria_command_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c scoria -n __scoria_command_is -f -l help
complete -c scoria -n __scoria_command_is -f -l version
)";
  const auto description = [](std::string_view text) { return fmt::format("-d '{}'", escaped(text, R"('\)")); };
  for (const NamedCommand& named : commands) {
    script +=
        fmt::format("complete -c scoria -n __scoria_command_is -f -a {} {}\n", named.name, description(named.summary));
    for (const Word& word : words_of(named)) {
      if (!word.is_flag() && word.choices.empty()) continue;  // fish offers files by itself
      script += fmt::format("complete -c scoria -n '__scoria_command_is {}'", named.name);
      if (word.is_flag()) script += fmt::format(" -l {} {}", word.name.substr(2), description(word.help));
      if (word.is_flag() && word.takes_value) script += word.takes_file ? " -r" : " -x";
      if (!word.choices.empty()) script += fmt::format(" -a '{}'", word.choices);
      script += '\n';
    }
  }
  return script;
}

class CompletionsCommand final : public Command {
 public:
  Parameters parameters() override { return {{"SHELL", &shell_, "The shell", {"bash", "zsh", "fish"}}}; }

  void run() override {
    const auto write = shell_ == "bash" ? bash_script : shell_ == "zsh" ? zsh_script : fish_script;
    print_result(write(all_commands()));
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> make_completions_command() {
  return std::make_unique<CompletionsCommand>();
}

}  // namespace scoria::cli

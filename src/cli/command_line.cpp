#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <limits>
#include <memory>
#include <sstream>
#include <string_view>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

// Stricter than CLI11's conversion, which reads "010" as octal and an empty value as zero.
template <typename Number>
Number parse_number(const Parameter& parameter, std::string_view text) {
  Number number{};
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  if constexpr (std::is_integral_v<Number>) {
    const Number least = parameter.minimum ? static_cast<Number>(*parameter.minimum) : Number{0};
    if (error != std::errc{} || end != last || number < least) {
      fail(ErrorKind::invalid_argument, "{} takes a whole number from {} to {}, not {}.", parameter.name, least,
           std::numeric_limits<Number>::max(), in_quotes(text));
    }
  } else if (error != std::errc{} || end != last) {
    fail(ErrorKind::invalid_argument, "{} takes a number, such as 0.8, not {}.", parameter.name, in_quotes(text));
  }
  return number;
}

std::string parse_text(const Parameter& parameter, const std::string& text) {
  if (parameter.choices.empty()) return text;
  std::string lower = ascii_lowercase(text);
  if (std::ranges::find(parameter.choices, lower) == parameter.choices.end()) {
    fail(ErrorKind::invalid_argument, "{} takes one of {}, not {}.", parameter.name,
         CLI::detail::join(parameter.choices, ", "), in_quotes(text));
  }
  return lower;
}

void assign(const Parameter& parameter, const std::string& text) {
  std::visit(
      Overloaded{
          [](bool*) {},
          [](std::optional<bool>*) {},
          [&](int* target) { *target = parse_number<int>(parameter, text); },
          [&](std::string* target) { *target = parse_text(parameter, text); },
          [&](std::optional<std::string>* target) { *target = parse_text(parameter, text); },
          [](std::vector<std::string>*) {},
          [&]<typename Number>(std::optional<Number>* target) { *target = parse_number<Number>(parameter, text); },
      },
      parameter.target);
}

void add_parameter(CLI::App& app, const Parameter& parameter) {
  if (bool* const* flag = std::get_if<bool*>(&parameter.target)) {
    app.add_flag(parameter.name, **flag, parameter.help);
    return;
  }
  if (std::optional<bool>* const* choice = std::get_if<std::optional<bool>*>(&parameter.target)) {
    const auto add = [&](const std::string& name, bool value, const std::string& help) {
      // On parsing, so that the later of the two counts.
      app.add_flag_callback(name, [target = *choice, value] { *target = value; }, help)->trigger_on_parse();
    };
    add(parameter.name, true, parameter.help);
    add("--no-" + parameter.name.substr(2), false, "The opposite of " + parameter.name);
    return;
  }
  if (std::vector<std::string>* const* list = std::get_if<std::vector<std::string>*>(&parameter.target)) {
    const bool is_flag = parameter.name.starts_with('-');
    app.add_option(parameter.name, **list, parameter.help)
        ->type_name(is_flag ? "TEXT" : "")
        ->allow_extra_args(!is_flag);
    return;
  }
  CLI::Option* option = app.add_option_function<std::string>(
      parameter.name, [parameter](const std::string& text) { assign(parameter, text); }, parameter.help);
  const bool positional = !parameter.name.starts_with('-');
  if (!positional) option->take_last();  // so that a flag in an alias or a script can be overridden
  const std::string choices = CLI::detail::join(parameter.choices, "|");
  const std::string text_name = positional || !choices.empty() ? choices : "TEXT";
  std::visit(Overloaded{
                 [&](int* number) { option->type_name("N")->default_str(std::to_string(*number)); },
                 [&](std::string* text) { option->type_name(text_name)->default_str(*text)->required(positional); },
                 [&](std::optional<std::string>*) { option->type_name(text_name); },
                 [&](std::optional<float>*) { option->type_name("X"); },
                 [&](auto*) { option->type_name("N"); },
             },
             parameter.target);
}

std::string examples_section(const std::vector<std::string>& lines) {
  return "EXAMPLES:\n  " + CLI::detail::join(lines, "\n  ");
}

std::string help_command(const CLI::App& app) {
  const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
  return fmt::format("`scoria {}--help`", command);
}

[[noreturn]] void reject_extra(const CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) {
    fail(ErrorKind::invalid_argument, "There is no flag {}. See {}.", in_quotes(word), help_command(app));
  }
  if (app.get_subcommands().empty()) {
    fail(ErrorKind::invalid_argument, "There is no command {}. See {}.", in_quotes(word), help_command(app));
  }
  fail(ErrorKind::invalid_argument, "{} is one argument too many. Put quotes around text with spaces, or see {}.",
       in_quotes(word), help_command(app));
}

}  // namespace

Command* parse_command_line(int argc, char** argv, std::span<const NamedCommand> commands, const std::string& version) {
  CLI::App app("Runs language models through Vulkan and on the CPU.", "scoria");
  app.allow_windows_style_options(false);  // or on Windows a prompt or path could not start with a slash
  app.set_version_flag("--version", "scoria " + version);
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);  // a wrapped example could not be pasted
  app.footer(examples_section({commands.front().examples.front(), "scoria COMMAND --help"}));
  for (const NamedCommand& named : commands) {
    CLI::App& subcommand = *app.add_subcommand(named.name, named.summary);
    subcommand.footer(examples_section(named.examples));
    for (const Parameter& parameter : named.command->parameters()) add_parameter(subcommand, parameter);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_result(text.str());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    std::vector<std::string> extras = app.remaining(true);
    std::erase(extras, "--");
    if (!extras.empty()) reject_extra(app, extras.front());
    fail(ErrorKind::invalid_argument, "{}. See {}.", error.what(), help_command(app));
  }
  for (const NamedCommand& named : commands) {
    if (app.got_subcommand(named.name)) return named.command.get();
  }
  fail(ErrorKind::invalid_argument, "No command given. `scoria run MODEL` chats; `scoria --help` lists the others.");
}

void parse_flags(const Parameters& parameters, std::vector<std::string> words, const std::string& origin) {
  CLI::App app;
  app.set_help_flag();
  for (const Parameter& parameter : parameters) add_parameter(app, parameter);
  std::ranges::reverse(words);  // as CLI11 takes them
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    fail(ErrorKind::bad_file, "{} are wrong. {}. Correct them.", origin, error.what());
  } catch (const Error& error) {
    fail(ErrorKind::bad_file, "{} are wrong. {}", origin, error.what());
  }
}

}  // namespace scoria::cli

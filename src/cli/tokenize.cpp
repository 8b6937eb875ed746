// scoria tokenize: the token ids of standard input.
#include <fmt/ranges.h>

#include <iterator>
#include <string>
#include <vector>

#include "base/display.hpp"
#include "cli/commands.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "formats/model_files.hpp"
#include "text/tokenizer/load.hpp"

namespace scoria::cli {
namespace {

std::string as_table(const std::vector<TokenId>& ids, const Tokenizer& tokenizer) {
  std::string table;
  for (const TokenId id : ids) {
    fmt::format_to(std::back_inserter(table), "{:>6}  {}{}\n", id, in_quotes(tokenizer.token_bytes(id)),
                   tokenizer.is_control(id) ? "  control" : "");
  }
  return table;
}

class TokenizeCommand : public Command {
 public:
  Parameters parameters() override { return {model_.parameter(), {"--json", &json_, "Print a JSON array of ids"}}; }

  void run() override {
    const Tokenizer tokenizer = load_tokenizer(ModelFiles(model_.locate(ModelParts::vocabulary)));
    if (is_terminal(stdin)) print_remark("Type the text, then press Ctrl-D.");
    const std::vector<TokenId> ids = tokenizer.encode(read_standard_input());
    print_result(json_ ? fmt::format("[{}]\n", fmt::join(ids, ", ")) : as_table(ids, tokenizer));
  }

 private:
  ModelArgument model_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_tokenize_command() {
  return std::make_unique<TokenizeCommand>();
}

}  // namespace scoria::cli

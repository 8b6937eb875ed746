// scoria prompt: the prompt that a model's chat template makes of a request.
#include <string>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text_file.hpp"
#include "cli/commands.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "formats/model_files.hpp"
#include "text/chat/chat_template.hpp"

namespace scoria::cli {
namespace {

MarkedText render(const ChatTemplate& chat_template, const Json& request) {
  try {
    return chat_template.render(request);
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_file, error.what());  // the input is at fault, not the command line
  }
}

class PromptCommand : public Command {
 public:
  Parameters parameters() override { return {model_.parameter()}; }

  void run() override {
    const ModelFiles files(model_.locate(ModelParts::vocabulary));
    const std::optional<ChatTemplate> chat_template = ChatTemplate::load(files);
    if (!chat_template) {
      fail(ErrorKind::unsupported, "{} has no chat template, so it is probably a base model. Use a chat model.",
           files.origin());
    }
    if (is_terminal(stdin)) print_remark("Type the request as JSON, then press Ctrl-D.");
    const Json request = parse_json(decode_text(read_standard_input(), "The request"), "The request");
    const std::string prompt = render(*chat_template, request).text();
    print_result(is_terminal(stdout) ? without_controls(prompt) : prompt);
  }

 private:
  ModelArgument model_;
};

}  // namespace

std::unique_ptr<Command> make_prompt_command() {
  return std::make_unique<PromptCommand>();
}

}  // namespace scoria::cli

// scoria prompt: the prompt that a model's chat template makes of a request.
#include <string>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text_file.hpp"
#include "cli/chat_flags.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "formats/model_files.hpp"
#include "text/chat/chat_template.hpp"
#include "text/tokenizer/load.hpp"

namespace scoria::cli {
namespace {

MarkedText render(const ChatTemplate& chat_template, const Json& request, std::optional<bool> think) {
  try {
    return chat_template.render(request, RequestText::plain, think);
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_file, error.what());  // the input is at fault, not the command line
  }
}

class PromptCommand : public Command {
 public:
  Parameters parameters() override {
    return Parameters{model_.parameter(), {"--json", &json_, "Print the prompt and its token ids as JSON"}} +
           chat_.parameters();
  }

  void run() override {
    const std::optional<std::string> replacement = chat_.read_template();
    const ModelFiles files(model_.locate(ModelParts::vocabulary));
    const std::optional<ChatTemplate> chat_template = ChatTemplate::load(files, replacement);
    if (!chat_template) {
      fail(ErrorKind::unsupported, "{} has no chat template, so it is probably a base model. Use a chat model.",
           files.origin());
    }
    if (is_terminal(stdin)) print_remark("Type the request as JSON, then press Ctrl-D.");
    const Json request = parse_json(decode_text(read_standard_input(), "The request"), "The request");
    const MarkedText prompt = render(*chat_template, request, chat_.think);
    chat_.warn_unless_heeded(chat_template->has_think_switch());
    if (json_) {
      print_json({{"prompt", prompt.text()}, {"ids", load_tokenizer(files).encode(prompt)}});
    } else {
      print_result(is_terminal(stdout) ? without_controls(prompt.text()) : prompt.text());
    }
  }

 private:
  ModelArgument model_;
  ChatFlags chat_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_prompt_command() {
  return std::make_unique<PromptCommand>();
}

}  // namespace scoria::cli

#include <scoria/engine.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/chat_flags.hpp"
#include "cli/commands.hpp"
#include "cli/inference_flags.hpp"
#include "cli/interrupt.hpp"
#include "cli/line_editor.hpp"
#include "cli/model_argument.hpp"
#include "cli/prompt_input.hpp"
#include "cli/ranks.hpp"
#include "cli/reply_output.hpp"
#include "cli/terminal.hpp"
#include "engine/sampling.hpp"

namespace scoria::cli {
namespace {

constexpr std::string_view kClearCommand = "/clear";

class RunCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{
               model_.parameter(),
               {"PROMPT", &prompt_, "Answer this and leave; standard input does the same, unless it is a terminal"},
               {"--system", &system_, "The system message"},
               {"--raw", &raw_, "Continue the text as it is, with no chat template"},
               {.name = "--max-tokens", .target = &reply_.max_tokens, .help = "The longest reply", .minimum = 1},
               {"--ignore-eos", &reply_.ignore_eos, "Go on past the tokens that end a reply"},
               {"--allow-control-tokens", &reply_.allow_control_tokens, "Let messages spell tokens such as <|im_end|>"},
               {"--inline-reasoning", &inline_reasoning_, "Leave a model's reasoning in its answer"},
               {"--json", &json_, "Print the reply with its counts and times as JSON"},
           } +
           chat_.parameters() + engine_.parameters() + speculation_.parameters() + trust_.parameters() +
           sampling_parameters(reply_.sampling);
  }

  void run() override {
    check_sampling(reply_.sampling);
    Ranks ranks(engine_);
    EngineOptions options = engine_.options();
    trust_.apply_to(options);
    if (ranks.follows()) return ranks.follow(model_.locate(), options);

    if (raw_) refuse_chat_flags();
    const bool interactive = !prompt_ && is_terminal(stdin);
    if (json_ && interactive) fail(ErrorKind::invalid_argument, "--json answers once. Give a PROMPT.");

    if (system_) system_ = prompt_argument(*system_, "--system");
    reply_.think = chat_.think;
    reply_.separate_reasoning = !inline_reasoning_;
    options.chat_template = chat_.read_template();
    speculation_.apply_to(options);
    Engine engine(model_.locate(), options);
    if (system_ && !engine.has_chat_template()) {
      fail(ErrorKind::unsupported, "This model has no chat template, so it takes no system message. Drop --system.");
    }
    if (interactive) {
      converse(engine);
    } else {
      answer_once(engine, prompt_ ? prompt_argument(*prompt_, "PROMPT") : read_prompt());
    }
  }

 private:
  void refuse_chat_flags() const {
    const auto refuse = [](std::string_view flag) {
      fail(ErrorKind::invalid_argument, "{} needs the chat template. Drop it, or --raw.", flag);
    };
    if (system_) refuse("--system");
    if (chat_.think) refuse(*chat_.think ? "--think" : "--no-think");
    if (chat_.template_file) fail(ErrorKind::invalid_argument, "--raw uses no template. Drop it, or --chat-template.");
  }

  bool chats(const Engine& engine) const { return !raw_ && engine.has_chat_template(); }

  void introduce(const Engine& engine) const {
    log_info("Running on {}.", engine.device());
    if (!raw_ && !chats(engine)) log_info("This model has no chat template: it continues your text.");
    chat_.warn_unless_heeded(engine.has_think_switch());
  }

  Reply start_reply(Engine& engine, const std::string& prompt) const {
    if (!chats(engine)) return engine.generate(prompt, reply_);
    std::vector<Message> messages;
    if (system_) messages.push_back({"system", *system_});
    messages.insert(messages.end(), turns_.begin(), turns_.end());
    messages.push_back({"user", prompt});
    return engine.chat(messages, reply_);
  }

  void answer_once(Engine& engine, const std::string& prompt) const {
    if (prompt.empty() && !raw_) {
      fail(ErrorKind::invalid_argument, "The prompt is empty. Give some text as PROMPT or on standard input.");
    }
    const DeferredSignals signals;  // it outlives the reply, whose end writes the record
    Reply reply = start_reply(engine, prompt);
    const CancelOnInterrupt watch(reply);
    introduce(engine);  // only now, so that a refused prompt gives one line
    if (prompt_ && has_piped_input()) {
      log_warning("Standard input is not read, since there is a PROMPT. To send both, join them in the pipe.");
    }
    if (json_) {
      print_reply_as_json(reply, engine);
    } else {
      stream_reply(reply, engine);
    }
  }

  void converse(Engine& engine) {
    introduce(engine);
    log_info("Ctrl-C stops a reply, {} starts afresh, Ctrl-D leaves.", kClearCommand);
    catch_interrupts();
    LineEditor editor;
    while (const std::optional<std::string> line = editor.read_line()) {
      if (*line == kClearCommand) {
        turns_.clear();
      } else if (!line->empty()) {
        take_turn(engine, *line);
      }
    }
  }

  void take_turn(Engine& engine, const std::string& line) {
    try {
      Reply reply = start_reply(engine, line);
      const CancelOnInterrupt watch(reply);
      std::string answer = stream_reply(reply, engine);
      turns_.push_back({"user", line});
      turns_.push_back({"assistant", std::move(answer)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::context_overflow) throw;
      log_warning("{} {} starts afresh.", error.what(), kClearCommand);
    }
  }

  ModelArgument model_;
  std::optional<std::string> prompt_;
  std::optional<std::string> system_;
  bool raw_ = false;
  bool inline_reasoning_ = false;
  bool json_ = false;
  EngineFlags engine_;
  SpeculationFlags speculation_;
  TrustFlags trust_;
  ChatFlags chat_;
  ReplyOptions reply_;
  std::vector<Message> turns_;  // without separated reasoning, which templates leave out of earlier turns
};

}  // namespace

std::unique_ptr<Command> make_run_command() {
  return std::make_unique<RunCommand>();
}

}  // namespace scoria::cli

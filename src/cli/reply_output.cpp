#include "cli/reply_output.hpp"

#include <fmt/format.h>

#include <functional>
#include <utility>

#include "api/reply_decoder.hpp"
#include "base/log.hpp"
#include "cli/json_output.hpp"
#include "trust/record.hpp"

namespace scoria::cli {
namespace {

using OnPiece = std::function<void(const std::string&)>;

FinishEvent read_to_end(Reply& reply, const OnPiece& on_reasoning, const OnPiece& on_text) {
  FinishEvent finish;
  while (const Event* event = reply.next()) {
    if (const auto* piece = std::get_if<ReasoningEvent>(event)) on_reasoning(piece->text);
    if (const auto* piece = std::get_if<TextEvent>(event)) on_text(piece->text);
    if (const auto* last = std::get_if<FinishEvent>(event)) finish = *last;
  }
  return finish;
}

std::string speed(int tokens, double seconds) {
  return tokens > 0 && seconds > 0 ? fmt::format(", {:.1f} tokens/s", tokens / seconds) : "";
}

std::string ending(const FinishEvent& finish, int context) {
  if (finish.reason == FinishReason::stop) return "";
  if (finish.reason == FinishReason::cancelled) return "; interrupted";
  if (finish.prompt_tokens + finish.generated_tokens < context) return "; cut off by --max-tokens";
  return fmt::format("; cut off at the end of the context, {} tokens", context);
}

// Null without an audit log.
Json record_of(const FinishEvent& finish) {
  return finish.receipt.empty() ? Json() : Json::parse(trust::Receipt::parse(finish.receipt, "The receipt").line);
}

// The first token comes out of the prompt's last step, so it counts towards the prompt's time.
std::string summary(const FinishEvent& finish, int context) {
  const Json record = record_of(finish);
  return fmt::format("[prompt: {} tokens{}{}; reply: {} tokens{}{}{}{}]", finish.prompt_tokens,
                     finish.cached_tokens > 0 ? fmt::format(" ({} cached)", finish.cached_tokens) : "",
                     speed(finish.prompt_tokens - finish.cached_tokens, finish.prompt_seconds), finish.generated_tokens,
                     finish.accepted_tokens > 0 ? fmt::format(" ({} guessed)", finish.accepted_tokens) : "",
                     speed(finish.generated_tokens - 1, finish.generation_seconds), ending(finish, context),
                     record.is_null() ? "" : "; record " + record["id"].get<std::string>());
}

}  // namespace

std::string stream_reply(Reply& reply, const Engine& engine) {
  const bool to_terminal = is_terminal(stdout);
  std::string text;
  bool in_reasoning = false;
  const auto show_reasoning = [&](const std::string& piece) {
    in_reasoning = true;
    print_aside(piece);
  };
  const auto end_reasoning = [&](std::string_view gap) {
    if (std::exchange(in_reasoning, false)) print_aside(gap);
  };
  const auto show_answer = [&](const std::string& piece) {
    end_reasoning("\n\n");
    text += piece;
    print_result(to_terminal ? without_controls(piece) : piece);
  };
  FinishEvent finish;
  try {
    finish = read_to_end(reply, show_reasoning, show_answer);
  } catch (const Error&) {
    end_reasoning("\n");  // the error gets a line of its own
    if (!text.empty()) print_result("\n");
    throw;
  }
  end_reasoning("\n");
  print_result("\n");
  log_info("{}", summary(finish, engine.context()));
  return text;
}

void print_reply_as_json(Reply& reply, const Engine& engine) {
  std::string text;
  std::string reasoning;
  const FinishEvent finish = read_to_end(
      reply, [&](const std::string& piece) { reasoning += piece; }, [&](const std::string& piece) { text += piece; });
  Json report{{"text", text},
              {"finish_reason", name_of(finish.reason)},
              {"prompt_tokens", finish.prompt_tokens},
              {"generated_tokens", finish.generated_tokens},
              {"drafted_tokens", finish.drafted_tokens},
              {"accepted_tokens", finish.accepted_tokens},
              {"prompt_seconds", finish.prompt_seconds},
              {"generation_seconds", finish.generation_seconds},
              {"seed", finish.seed},
              {"device", engine.device()}};
  if (!reasoning.empty()) report["reasoning"] = reasoning;
  if (const Json record = record_of(finish); !record.is_null()) {
    report.update({{"model_root", record["model"]["root"]}, {"record_id", record["id"]}});
  }
  print_json(report);
}

}  // namespace scoria::cli

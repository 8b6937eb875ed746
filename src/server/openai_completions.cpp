// POST /v1/completions
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "server/editors/infill_prompt.hpp"
#include "server/openai_wire.hpp"
#include "server/reply_fields.hpp"
#include "server/routes.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::server {
namespace {

constexpr int kDefaultMaxTokens = 16;  // OpenAI's, on this route alone

struct Prompt {
  std::vector<TokenId> tokens;
  std::string text;
};

Prompt read_prompt(const Field& field, const Service& service) {
  const ModelText& text = service.text();
  Prompt prompt{.tokens = field.is_string() ? text.encode_text(field.string(), service.context())
                                            : read_tokens(field, service.vocabulary())};
  service.check_prompt(prompt.tokens);
  prompt.text =
      field.is_string() ? field.string() : scoria::detokenize(text.tokenizer(), prompt.tokens, TextPosition::start);
  return prompt;
}

// With a suffix, the prompt is the text before a gap.
Prompt read_gap(const Field& prefix, const std::string& suffix, const Service& service) {
  Prompt prompt{.tokens = infill_prompt(prefix.string(), suffix, service), .text = prefix.string()};
  service.check_prompt(prompt.tokens);
  return prompt;
}

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

// Words one choice's scores, with each token's offset in the choice's text.
class LogprobWriter {
 public:
  // `echoed` is empty unless the text begins with the prompt.
  LogprobWriter(const Tokenizer& tokenizer, Prompt echoed, TextPosition position)
      : tokenizer_(tokenizer),
        echoed_(std::move(echoed)),
        position_(position),
        detokenizer_(tokenizer, echoed_.tokens.empty() ? position : TextPosition::start) {}

  Json write(std::span<const ScoreEvent> scores) {
    Json lists;
    for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) lists[key] = Json::array();
    if (written_ == 0 && !echoed_.tokens.empty()) add(echoed_.tokens.front(), nullptr, nullptr, lists);
    for (const ScoreEvent& event : scores) {
      const Logprob& chosen = event.score.chosen;
      Json alternatives = Json::object();  // of two tokens with one name, the likelier stands
      for (const Logprob& other : event.score.top) alternatives.emplace(name_of(other.token), other.value);
      alternatives.emplace(name_of(chosen.token), chosen.value);
      add(chosen.token, chosen.value, std::move(alternatives), lists);
    }
    return lists;
  }

 private:
  void add(TokenId token, Json logprob, Json alternatives, Json& lists) {
    lists["tokens"].push_back(name_of(token));
    lists["token_logprobs"].push_back(std::move(logprob));
    lists["top_logprobs"].push_back(std::move(alternatives));
    lists["text_offset"].push_back(characters_);

    std::string text = detokenizer_.push(token);
    if (written_ < echoed_.tokens.size() && tokenizer_.is_control(token)) {  // which the prompt may have spelled out
      const std::string name = tokenizer_.token_bytes(token);
      if (bytes_ <= echoed_.text.size() && echoed_.text.compare(bytes_, name.size(), name) == 0) text = name;
    }
    bytes_ += text.size();
    characters_ += count_characters(text);
    if (++written_ == echoed_.tokens.size()) {
      characters_ = count_characters(echoed_.text);
      detokenizer_ = Detokenizer(tokenizer_, position_);
    }
  }

  // OpenAI spells a part of a character as bytes:\xe2\x82.
  std::string name_of(TokenId token) const {
    std::string bytes = tokenizer_.token_bytes(token);
    if (repair_utf8({bytes, Origin::trusted}).text() == bytes) return bytes;
    return fmt::format("bytes:\\x{:02x}", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), "\\x"));
  }

  Tokenizer tokenizer_;
  Prompt echoed_;
  TextPosition position_;  // of the reply
  Detokenizer detokenizer_;
  std::size_t written_ = 0;
  std::size_t bytes_ = 0;
  std::size_t characters_ = 0;
};

class CompletionWire final : public OpenAiWire {
 public:
  CompletionWire(RequestBody& body, const Offer& offer)
      : OpenAiWire({"cmpl-", "text_completion", "text_completion"}, body, offer),
        tokenizer_(offer.service.text().tokenizer()) {}

  void expect(const Task& task, const Prompt& echoed) {
    Expected& reply = replies_.emplace_back(echoed.text);
    if (task.steering.top_logprobs) reply.logprobs.emplace(tokenizer_, echoed, task.reading.position);
  }

 private:
  struct Expected {
    std::string echo;  // until it has been sent
    std::optional<LogprobWriter> logprobs;
  };

  Json choice(std::size_t reply, const Portion& portion, bool /*streams*/) override {
    auto& [echo, logprobs] = replies_[reply];
    return {{"text", std::exchange(echo, {}) + portion.text},
            {"logprobs", logprobs ? logprobs->write(portion.scores) : Json()},
            {"finish_reason", finish_reason(portion)}};
  }

  Tokenizer tokenizer_;
  std::vector<Expected> replies_;
};

}  // namespace

Generation openai_completions(RequestBody& body, const Offer& offer) {
  const std::string suffix = text_or_empty(body["suffix"]);
  take_field(body, "suffix");
  Task task = read_reply_fields(body, offer);
  refuse_unless(body["response_format"], R"({"type":"text"})");
  refuse_unless(body["tools"], "[]");
  refuse_unless(body["add_special_tokens"], "true");
  const bool echoes = body["echo"].flag().value_or(false);
  if (echoes && !suffix.empty()) body["echo"].reject("false beside a suffix");
  task.options.max_tokens = task.options.max_tokens.value_or(kDefaultMaxTokens);
  task.steering.top_logprobs = body["logprobs"].integer(0, kMaxTopLogprobs);
  task.scores_prompt = echoes && task.steering.top_logprobs;

  auto wire = std::make_unique<CompletionWire>(body, offer);
  std::vector<Task> tasks;
  const int choices = read_choice_count(body);
  for (const Field& field : list_texts(body["prompt"], static_cast<std::size_t>(offer.service.capacity() / choices))) {
    const Prompt prompt = suffix.empty() ? read_prompt(field, offer.service) : read_gap(field, suffix, offer.service);
    task.prompt = prompt.tokens;
    task.reading.end_tokens = ends_of_gap(task, offer.service);
    task.reading.position = prompt.text.empty() ? TextPosition::start : TextPosition::continuation;
    add_choices(task, choices, tasks);
    for (int choice = 0; choice < choices; ++choice) wire->expect(task, echoes ? prompt : Prompt{});
  }
  return {.tasks = std::move(tasks), .wire = std::move(wire), .streams = body["stream"].flag().value_or(false)};
}

}  // namespace scoria::server

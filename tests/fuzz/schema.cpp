// An input is a letter for the model's format, in upper case for a strict schema, and then a schema or else a pattern.
// Replies are drawn at random under it: as JSON alone, and as a call of a tool with those parameters.
#include <algorithm>
#include <optional>
#include <scoria/error.hpp>

#include "base/json.hpp"
#include "fuzz/fuzz.hpp"
#include "fuzz/text_checks.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/grammar/matcher.hpp"
#include "text/grammar/schema/workspace.hpp"
#include "text/reply/joined_reply.hpp"
#include "text/reply/reply_grammar.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/reply/template_signs.hpp"
#include "text/tokenizer/byte_tokenizer.hpp"

namespace scoria {
namespace {

constexpr TokenId kEnd = 256;
constexpr int kMostTokens = 150;

// A schema that spends all its steps would take many seconds under the sanitizers.
constexpr std::size_t kFewSteps = 400'000;

const std::shared_ptr<const TokenIndex>& vocabulary() {
  static const auto index = std::make_shared<const TokenIndex>(
      test::byte_tokenizer({"<end>", "<|\"|>", "<tool_call>", "</tool_call>", "<|message|>"},
                           {"\"},{\"", "\":", "\",\"", "a\":1,\"a\"", "true", "null", "abc", " The", "é語", "\\n", "10",
                            "</parameter>\n", "</arg_value>", "</think>", "\"name\""}));
  return index;
}

bool allows(std::span<const std::uint32_t> mask, TokenId id) {
  return (mask[id / 32U] >> (id % 32U) & 1U) != 0;
}

// Favours the tokens that end things, so that many replies end.
TokenId draw(std::span<const std::uint32_t> mask, std::minstd_rand& random) {
  std::vector<TokenId> all;
  std::vector<TokenId> favoured;
  for (TokenId id = 0; std::cmp_less(id, vocabulary()->tokenizer().size()); ++id) {
    if (!allows(mask, id)) continue;
    all.push_back(id);
    if (id >= kEnd || std::string_view("\"}],:").find(static_cast<char>(id)) != std::string_view::npos)
      favoured.push_back(id);
  }
  const std::vector<TokenId>& urn = favoured.empty() || random() % 3 == 0 ? all : favoured;
  return urn.at(random() % urn.size());
}

void check_forbidden(Matcher& matcher, TokenId id) {
  if (allows(matcher.mask(), id)) return;
  try {
    matcher.accept(id);
  } catch (const Error&) {
    return;
  }
  expect(id >= kEnd, "a byte that the mask forbids is refused");
}

// Nothing if the reply is cut off.
std::optional<std::string> draw_reply(const Grammar& grammar, std::minstd_rand& random) {
  Matcher matcher(grammar, vocabulary(), {kEnd}, TextPosition::continuation);
  std::string reply;
  try {
    for (int written = 0; written < kMostTokens; ++written) {
      if (written % 8 == 0) check_forbidden(matcher, static_cast<TokenId>(random() % kEnd));
      const TokenId id = draw(matcher.mask(), random);
      matcher.accept(id);
      if (id == kEnd) return reply;
      reply += vocabulary()->tokenizer().token_bytes(id);
    }
  } catch (const Error& dead_end) {
    expect(false, fmt::format("a reply can always go on, but after {}: {}", reply, dead_end.what()));
  }
  return std::nullopt;
}

// Refuses a schema that needs many steps.
Grammar json_grammar(const Json& schema, bool strict) {
  GrammarBuilder builder;
  grammar::Workspace& workspace = builder.workspace();
  workspace.spend(grammar::Workspace::kMaxSteps - kFewSteps, "The fuzzer");
  workspace.automaton_budget().spend(grammar::Budget::kMaxSteps - (2 * kFewSteps));
  const Rule rule = json_rule(builder, schema, {.strict = strict});
  workspace.automaton_budget().spend(kFewSteps);
  return builder.build(rule);
}

void check_call(std::string_view signs, const Tool& tool, std::minstd_rand& random) {
  const ReplyFormat format = find_reply_format(signs);
  const ReplyRules rules{.tools = {tool}, .choice = ToolChoice::required};
  const std::optional<Grammar> grammar = reply_grammar(format, {}, rules);
  const std::optional<std::string> reply = grammar ? draw_reply(*grammar, random) : std::nullopt;
  if (!reply) return;
  ReplyParser parser(format, {}, rules);
  std::vector<ReplyPiece> pieces;
  parser.push_text(*reply, pieces);
  parser.finish(pieces);
  const test::JoinedReply parsed = test::joined(pieces);
  expect(!parsed.calls.empty(), "a required call is found in " + *reply);
  for (const auto& [name, arguments] : parsed.calls) {
    expect(name == tool.name && Json::accept(arguments), "the call is whole in " + *reply);
  }
}

Json schema_in(std::string_view text) {
  if (text.starts_with('{')) return parse_json(text, "The schema");
  return {{"type", "string"}, {"pattern", repair_utf8({std::string(text), Origin::trusted}).text()}};
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const bool strict = input.front() < 'a';
  const auto schema = std::make_shared<const Json>(schema_in(input.substr(1)));
  std::minstd_rand random = random_from(input);
  if (const std::optional<std::string> reply = draw_reply(json_grammar(*schema, strict), random)) {
    expect(Json::accept(*reply), "a reply that ends is JSON: " + *reply);
  }
  const auto& kinds = test::kEveryKindOfTemplate;
  const auto letter = static_cast<unsigned char>(input.front() - (strict ? 'A' : 'a'));
  check_call(kinds.at(letter % kinds.size()), {"f", schema, strict}, random);
}

}  // namespace scoria

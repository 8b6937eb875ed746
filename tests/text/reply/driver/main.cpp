// Lets the Python tests reach ReplyParser and reply_grammar. It answers each line of JSON with one line: a list of
// parsed replies, or the message of an error. A job has
//
//   template, prompt    the source that tells the format, and what the model has read
//   tools, choice, parallel, schema    the rules
//   controls, words     the model's tokens besides the bytes
//   replies             lists of tokens to parse; or else
//   draws               how many replies to draw at random under the grammar
#include <algorithm>
#include <iostream>
#include <random>
#include <scoria/error.hpp>

#include "base/json.hpp"
#include "text/grammar/matcher.hpp"
#include "text/reply/joined_reply.hpp"
#include "text/reply/reply_grammar.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/tokenizer/byte_tokenizer.hpp"

namespace scoria {
namespace {

using Strings = std::vector<std::string>;

constexpr TokenId kEnd = 256;

std::shared_ptr<const Json> shared_or_null(const Json& json) {
  return json.is_null() ? nullptr : std::make_shared<const Json>(json);
}

ReplyRules read_rules(const Json& job) {
  ReplyRules rules{.parallel_calls = job["parallel"], .answer_schema = shared_or_null(job["schema"])};
  for (const Json& tool : job["tools"]) {
    rules.tools.push_back(
        {tool["name"], shared_or_null(tool.value("parameters", Json())), tool.value("strict", false)});
  }
  if (job["choice"] == "none") rules.choice = ToolChoice::none;
  if (job["choice"] == "required") rules.choice = ToolChoice::required;
  return rules;
}

Json parse(ReplyParser parser, const Strings& tokens, const Strings& controls) {
  std::vector<ReplyPiece> pieces;
  std::vector<ReplyPiece> fresh;  // as in a stream, nothing can be added to a piece that is gone
  const auto send = [&] { std::ranges::move(std::exchange(fresh, {}), std::back_inserter(pieces)); };
  for (const std::string& token : tokens) {
    if (std::ranges::count(controls, token) > 0) {
      parser.push_control(token, fresh);
    } else {
      parser.push_text(token, fresh);
    }
    send();
  }
  parser.finish(fresh);
  send();
  const test::JoinedReply reply = test::joined(pieces);
  Json calls = Json::array();
  for (const auto& [name, arguments] : reply.calls) calls.push_back(Json::array({name, arguments}));
  return {{"tokens", tokens}, {"reasoning", reply.reasoning}, {"answer", reply.answer}, {"calls", calls}};
}

// Favours markers and the bytes that end things, so that replies are eventful and short.
TokenId draw_token(std::span<const std::uint32_t> mask, std::mt19937& random) {
  std::vector<TokenId> urn;
  for (TokenId id = 0; id < std::ssize(mask) * 32; ++id) {
    if ((mask[id / 32] >> (id % 32) & 1) == 0) continue;
    const bool is_favoured = id >= kEnd || std::string_view("\"}],\n").find(static_cast<char>(id)) != std::string::npos;
    urn.insert(urn.end(), is_favoured ? 12 : 1, id);
  }
  return urn.at(random() % urn.size());
}

Strings draw_reply(Matcher matcher, const Tokenizer& tokenizer, std::mt19937& random) {
  Detokenizer detokenizer(tokenizer, TextPosition::continuation);
  Strings tokens;
  for (TokenId id = 0; (id = draw_token(matcher.mask(), random)) != kEnd;) {
    matcher.accept(id);
    tokens.emplace_back(tokenizer.is_control(id) ? std::string(tokenizer.token_bytes(id))
                                                 : std::string(detokenizer.push(id)));
  }
  return tokens;
}

Json run(const Json& job) {
  const ReplyFormat format = find_reply_format(job["template"].get<std::string>());
  const MarkedText prompt(job["prompt"], Origin::trusted);
  const ReplyRules rules = read_rules(job);
  Strings controls = job["controls"];
  auto replies = job.value("replies", std::vector<Strings>());
  if (const int draws = job.value("draws", 0); draws > 0) {
    controls.insert(controls.begin(), "<the end>");
    const Tokenizer tokenizer = test::byte_tokenizer(controls, job["words"]);
    const auto index = std::make_shared<const TokenIndex>(tokenizer);
    const Grammar grammar = reply_grammar(format, prompt, rules).value();
    std::mt19937 random(1);
    for (int i = 0; i < draws; ++i) {
      replies.push_back(draw_reply(Matcher(grammar, index, {kEnd}, TextPosition::continuation), tokenizer, random));
    }
  }
  Json results = Json::array();
  for (const Strings& tokens : replies) results.push_back(parse(ReplyParser(format, prompt, rules), tokens, controls));
  return results;
}

}  // namespace
}  // namespace scoria

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << scoria::run(scoria::parse_json(line, "The job")) << '\n';
    } catch (const scoria::Error& error) {
      std::cout << scoria::Json(error.what()) << '\n';
    }
  }
}

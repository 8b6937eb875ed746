// An input is a letter for the format, a byte for the rules, and a reply. A control token stands between two bytes 1.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "fuzz/fuzz.hpp"
#include "fuzz/text_checks.hpp"
#include "text/reply/joined_reply.hpp"
#include "text/reply/line_limit.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/reply/stop_scanner.hpp"
#include "text/reply/template_signs.hpp"

namespace scoria {
namespace {

struct Piece {
  std::string text;
  bool is_control = false;
};

using Pieces = std::vector<Piece>;

constexpr std::string_view kParameters = R"({"$defs": {"n": {"type": "integer"}}, "properties": {
  "s": {"type": "string"}, "n": {"$ref": "#/$defs/n"}, "list": {"type": "array"}, "flag": {"enum": [true, null]},
  "maybe": {"anyOf": [{"type": "string"}, {"type": "null"}, {"type": "object"}]}}})";

ReplyParser parser_for(char format_letter, unsigned bits) {
  static const auto schema = std::make_shared<const Json>(parse_json(kParameters, "The schema"));
  const auto& kinds = test::kEveryKindOfTemplate;
  const ReplyFormat format =
      find_reply_format(kinds.at(static_cast<unsigned char>(format_letter - 'a') % kinds.size()));
  const ReplyRules rules{.tools = {{"f", schema}, {"g"}},
                         .choice = std::array{ToolChoice::automatic, ToolChoice::required}.at(bits & 1U),
                         .parallel_calls = (bits & 2U) == 0,
                         .answer_schema = (bits & 4U) != 0 ? schema : nullptr};
  std::string prompt;
  if ((bits & 8U) != 0 && !format.markers.empty()) prompt = format.markers[(bits >> 4U) % format.markers.size()].text;
  return {format, {prompt, Origin::trusted}, rules};
}

// The text between control tokens comes in pieces of whole characters, of as many as `size` gives.
template <typename Size>
Pieces divided(std::string_view reply, Size size) {
  Pieces pieces;
  for (bool is_control = false; !reply.empty(); is_control = !is_control) {
    std::string_view part = reply.substr(0, reply.find('\1'));
    reply.remove_prefix(std::min(part.size() + 1, reply.size()));
    while (!part.empty()) {
      std::size_t bytes = is_control ? part.size() : 0;
      for (auto left = size(); left > 0 && bytes < part.size(); --left)
        bytes += first_character(part.substr(bytes)).size;
      pieces.push_back({std::string(part.substr(0, bytes)), is_control});
      part.remove_prefix(bytes);
    }
  }
  return pieces;
}

// As in a stream, nothing can be added to what has been sent.
test::JoinedReply parsed(ReplyParser parser, const Pieces& pieces) {
  std::vector<ReplyPiece> sent;
  std::vector<ReplyPiece> fresh;
  const auto send = [&] {
    for (const ReplyPiece& piece : fresh) {
      const auto* call = std::get_if<ToolCallPiece>(&piece);
      const auto* text = std::get_if<TextEvent>(&piece);
      expect(is_utf8(call != nullptr   ? call->name + ' ' + call->arguments
                     : text != nullptr ? text->text
                                       : std::get<ReasoningEvent>(piece).text),
             "a piece is whole characters");
    }
    std::ranges::move(std::exchange(fresh, {}), std::back_inserter(sent));
  };
  for (const auto& [text, is_control] : pieces) {
    if (is_control) {
      parser.push_control(text, fresh);
    } else {
      parser.push_text(text, fresh);
    }
    send();
  }
  parser.finish(fresh);
  send();
  return test::joined(sent);
}

std::string before_stop(const std::vector<std::string>& stops, const Pieces& pieces) {
  StopScanner scanner(stops);
  std::string text;
  for (const Piece& piece : pieces) text += scanner.push(piece.text);
  return text + scanner.flush();
}

std::string within_block(const Pieces& pieces) {
  LineLimit limit(2, 0);
  std::string text;
  for (Piece piece : pieces) {
    limit.cut(piece.text, 0);
    text += piece.text;
  }
  return text;
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 2) return;
  const ReplyParser parser = parser_for(input[0], static_cast<unsigned char>(input[1]));
  const std::string reply = repair_utf8({std::string(input.substr(2)), Origin::trusted}).text();
  std::minstd_rand random = random_from(input);
  const Pieces whole = divided(reply, [&] { return reply.size(); });
  const test::JoinedReply expected = parsed(parser, whole);
  expect(parsed(parser, divided(reply, [] { return 1; })) == expected, "a reply is the same a character at a time");

  const Pieces tokens = divided(reply, [&] { return 1 + (random() % 9); });
  expect(parsed(parser, tokens) == expected, "a reply is the same wherever its tokens divide it");
  const std::vector<std::string> stops{reply.substr(reply.size() / 2, 5), "##END", ""};
  const std::string stopped = before_stop(stops, whole);
  expect(before_stop(stops, tokens) == stopped, "a stop string is found wherever the tokens divide it");
  expect(stopped.find("##END") == std::string::npos, "a stop string is not shown");
  expect(within_block(tokens) == within_block(whole), "a suggestion ends wherever the tokens divide it");
}

}  // namespace scoria

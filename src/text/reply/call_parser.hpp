// Reads the tool calls of a reply, as they stream.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/reply/argument_text.hpp"
#include "text/reply/call_syntax.hpp"
#include "text/reply/reply_piece.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

// A call is announced once it has a name and its arguments have begun. Until then its text is kept, to be given back
// if it turns out to be no call.
class CallParser {
 public:
  // Finds no calls.
  CallParser() = default;
  CallParser(const CallSyntax* syntax, const ReplyRules& rules);

  const CallSyntax* syntax() const { return syntax_; }
  bool is_in_markers(std::string_view text) const;

  // The marker with which `text` begins, of those that may come next. Outside a call, they are those that open one.
  FoundMarker<CallPart> marker_at(std::string_view text) const;

  // Reads that marker, or else one byte, and returns how many bytes it took. It takes none if they do not fit here:
  // then the call is over.
  std::size_t read(std::string_view text, FoundMarker<CallPart> marker, std::vector<ReplyPiece>& pieces);
  void finish(std::vector<ReplyPiece>& pieces);

  bool in_call() const { return part_ != CallPart::outside; }
  int count() const { return count_; }
  // A call began that the rules have no room for.
  bool over_limit() const { return over_limit_; }
  // When the call is over: what was read, but belongs to no call.
  std::string take_rejected() { return std::exchange(unclaimed_, {}); }

 private:
  struct Call {
    std::string name;
    bool has_name = false;  // all of it
    bool has_arguments = false;
    bool is_announced = false;
    std::string arguments;  // not yet given out
    std::string word;       // the key or the aside that is being read
    JsonCopier json;
    GemmaObject gemma;
    TaggedValue value;
  };

  // These return false for a malformed call.
  bool take(char byte);
  bool leave_part();
  bool enter(CallPart part);
  bool begin_object();
  bool end_arguments();

  const Tool* find_tool() const;
  void give_out(std::vector<ReplyPiece>& pieces);

  const CallSyntax* syntax_ = nullptr;
  std::vector<Tool> tools_;
  bool parallel_ = true;
  CallPart part_ = CallPart::outside;
  Call call_;
  std::string unclaimed_;
  int count_ = 0;
  bool over_limit_ = false;
};

}  // namespace scoria

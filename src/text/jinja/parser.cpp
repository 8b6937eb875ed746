#include "text/jinja/parser.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/display.hpp"
#include "text/jinja/expression_parser.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/token_stream.hpp"

namespace scoria::jinja {
namespace {

using Kind = Token::Kind;

// Each tag's function starts after the tag's name, and stops before the `%}` of the tag that ends the statement.
class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(lex(source)) {}

  Body whole_template() {
    Body body;
    while (!tokens_.at(Kind::end)) body.push_back(statement());
    return body;
  }

 private:
  using Node = decltype(Statement::node);

  Statement statement() {
    const Token& first = tokens_.next();
    if (first.kind == Kind::text) {
      return {first.line, Print{{.line = first.line, .constant = {first.text, Origin::trusted}}}};
    }
    const bool prints = first.kind == Kind::print_begin;
    Statement result{first.line, prints ? Print{expressions_.one_or_tuple()} : tag()};
    tokens_.expect(prints ? Kind::print_end : Kind::block_end, "the end of the tag");
    return result;
  }

  Node tag() {
    const TokenStream::Level level(tokens_);
    const std::string& name = tokens_.expect(Kind::name, "the name of a tag");
    if (name == "if") return if_tag();
    if (name == "for") return for_tag();
    if (name == "set") return set_tag();
    if (name == "filter") return capture({}, expressions_.filter(block_text()), "endfilter");
    if (name == "with") return with_tag();
    if (name == "generation") return With{{}, closed_body("endgeneration")};
    if (name == "block") return block_tag();
    if (name == "print") return print_tag();
    if (name == "include" || name == "import" || name == "from" || name == "extends") return import_tag(name);
    if (name == "macro") return macro_tag();
    if (name == "call") return call_tag();
    if (name == "break" && in_loop_) return Flow::leave_loop;
    if (name == "continue" && in_loop_) return Flow::next_item;
    tokens_.fail(fmt::format("the tag {} is unknown or out of place", in_quotes(name, 40)));
  }

  // From the end of this tag to the name of the next one that is among `endings`, the last of which closes the block.
  Body body_until(std::initializer_list<std::string_view> endings) {
    const int line = tokens_.line();
    tokens_.accept(":");
    tokens_.expect(Kind::block_end, "the end of the tag");
    Body body;
    while (!tokens_.at(Kind::block_begin) ||
           std::ranges::none_of(endings, [&](std::string_view name) { return tokens_.at(name, 1); })) {
      if (tokens_.at(Kind::end)) throw SyntaxFault(line, fmt::format("a block lacks its '{}'", *std::rbegin(endings)));
      body.push_back(statement());
    }
    tokens_.next();
    return body;
  }

  Body closed_body(std::string_view ending) {
    Body body = body_until({ending});
    tokens_.next();
    return body;
  }

  Body else_branch(std::string_view ending) {
    if (tokens_.accept("else")) return closed_body(ending);
    tokens_.expect(ending);
    return {};
  }

  If if_tag() {
    If result;
    do {
      Expression condition = expressions_.one_or_tuple(&ExpressionParser::unconditional);
      result.branches.push_back({std::move(condition), body_until({"elif", "else", "endif"})});
    } while (tokens_.accept("elif"));
    result.otherwise = else_branch("endif");
    return result;
  }

  For for_tag() {
    For result{.target = expressions_.one_or_tuple(&ExpressionParser::target)};
    tokens_.expect("in");
    result.items = expressions_.one_or_tuple(&ExpressionParser::unconditional);
    if (tokens_.accept("if")) result.condition = expressions_.expression();
    result.recursive = tokens_.accept("recursive");
    const bool outer = std::exchange(in_loop_, true);
    result.body = body_until({"else", "endfor"});
    in_loop_ = outer && !result.recursive;
    result.otherwise = else_branch("endfor");
    in_loop_ = outer;
    return result;
  }

  Node set_tag() {
    Expression target = expressions_.one_or_tuple(&ExpressionParser::target);
    if (tokens_.accept("=")) return Set{std::move(target), expressions_.one_or_tuple()};
    return capture(std::move(target), block_text(), "endset");
  }

  Expression block_text() const { return {.kind = Expression::Kind::block_text, .line = tokens_.line()}; }

  Capture capture(std::optional<Expression> target, Expression filters, std::string_view ending) {
    while (tokens_.accept("|")) filters = expressions_.filter(std::move(filters));
    return {std::move(target), std::move(filters), closed_body(ending)};
  }

  With with_tag() {
    With result;
    while (!tokens_.at(Kind::block_end)) {
      if (!result.assignments.empty()) tokens_.expect(",");
      Expression target = expressions_.target();
      tokens_.expect("=");
      result.assignments.push_back({std::move(target), expressions_.expression()});
    }
    result.body = closed_body("endwith");
    return result;
  }

  With block_tag() {
    const std::string& name = tokens_.expect(Kind::name, "the name of a block");
    With result{.sees_only_top = !tokens_.accept("scoped")};
    const bool outer = std::exchange(in_loop_, false);
    result.body = closed_body("endblock");
    in_loop_ = outer;
    tokens_.accept(name);
    return result;
  }

  With print_tag() {
    With result;
    while (!tokens_.at(Kind::block_end)) {
      if (!result.body.empty()) tokens_.expect(",");
      result.body.push_back({tokens_.line(), Print{expressions_.expression()}});
    }
    return result;
  }

  Import import_tag(const std::string& name) {
    while (!tokens_.at(Kind::block_end)) tokens_.next();
    return {name};
  }

  Macro macro_tag() {
    Macro macro{.name = tokens_.expect(Kind::name, "the name of a macro")};
    macro.parameters = parameters();
    read_macro_body(macro, "endmacro");
    return macro;
  }

  CallBlock call_tag() {
    CallBlock result{.caller = {.name = "caller"}};
    if (tokens_.at("(")) result.caller.parameters = parameters();
    result.call = expressions_.expression();
    if (result.call.kind != Expression::Kind::call) tokens_.reject("a call");
    read_macro_body(result.caller, "endcall");
    return result;
  }

  std::vector<Macro::Parameter> parameters() {
    std::vector<Macro::Parameter> result;
    tokens_.expect("(");
    while (!tokens_.accept(")")) {
      if (!result.empty()) tokens_.expect(",");
      result.push_back({tokens_.expect(Kind::name, "the name of a parameter")});
      if (tokens_.accept("=")) {
        result.back().fallback = expressions_.expression();
      } else if (result.size() > 1 && result[result.size() - 2].fallback) {
        tokens_.fail("a parameter without a default follows one with a default");
      }
    }
    return result;
  }

  void read_macro_body(Macro& macro, std::string_view ending) {
    const std::size_t start = tokens_.position();
    const bool outer = std::exchange(in_loop_, false);
    macro.body = closed_body(ending);
    in_loop_ = outer;
    macro.takes_varargs = tokens_.has_passed("varargs", start);
    macro.takes_kwargs = tokens_.has_passed("kwargs", start);
    macro.takes_caller = tokens_.has_passed("caller", start);
  }

  TokenStream tokens_;
  ExpressionParser expressions_{tokens_};
  bool in_loop_ = false;
};

}  // namespace

Body parse(std::string_view source) {
  return Parser(source).whole_template();
}

}  // namespace scoria::jinja

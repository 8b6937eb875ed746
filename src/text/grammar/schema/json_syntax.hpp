// The rules for JSON's own syntax, in a dialect.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "text/grammar/json_schema.hpp"
#include "text/grammar/rules.hpp"
#include "text/grammar/schema/shapes.hpp"

namespace scoria::grammar {

class JsonSyntax {
 public:
  JsonSyntax(GrammarBuilder& builder, const JsonDialect& dialect);

  const TextStyle& string_style() const { return string_style_; }
  const TextStyle& key_style() const { return key_style_; }

  // One of these values, each spelled in one way.
  Rule scalars(const std::vector<const Json*>& values);

  // Equal texts share a rule, so that the options of a union read them together.
  Rule text(const Text& text);

  // `content` is in string_style().
  Rule string(const Text& content);

  Rule array(const std::vector<Rule>& first_items, Rule other_items, Bounds count);

  // `values` has a rule for each of the shape's properties.
  Rule object(const ObjectShape& shape, const std::vector<Rule>& values, Rule other_values);

 private:
  bool has_escapes() const { return string_style_.form == Text::Form::json_string; }
  Rule key(const std::string& name);
  Rule words(std::vector<std::u32string> words);
  Rule enclosed(std::string_view open, Rule inside, std::string_view close);

  GrammarBuilder& builder_;
  TextStyle string_style_;
  TextStyle key_style_;
  Rule quote_;
  Rule spaces_;
  Rule comma_;
  Rule colon_;
  std::map<Text, Rule> texts_;
};

}  // namespace scoria::grammar

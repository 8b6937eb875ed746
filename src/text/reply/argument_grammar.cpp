#include "text/reply/argument_grammar.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/grammar/schema/workspace.hpp"
#include "text/reply/tool_schema.hpp"

namespace scoria {
namespace {

const Json kAnyValue = true;
const std::initializer_list<std::string_view> kStringLimits{"pattern", "format", "minLength", "maxLength"};

// The first of these that the schema has, or else nothing.
std::string_view first_keyword(const Json& schema, std::initializer_list<std::string_view> keywords) {
  const auto* found = std::ranges::find_if(keywords, [&](std::string_view each) { return schema.contains(each); });
  return found != keywords.end() ? *found : std::string_view();
}

// The arguments of one tool.
class ArgumentRules {
 public:
  // `any_string` is a value between tags that nothing limits, with its end tag.
  ArgumentRules(GrammarBuilder& builder, const Tool& tool, Rule any_string)
      : builder_(builder),
        root_(*tool.parameters),
        schema_(root_),
        any_string_(any_string),
        strict_(tool.strict),
        origin_("The schema of the tool " + in_quotes(tool.name)) {}

  // Arguments are an object even if the schema does not say so.
  Rule as_object(JsonDialect dialect) {
    if (root_.contains("type") && root_["type"] == "object") return json(root_, dialect);
    Json schema = root_.is_object() ? root_ : Json::object();
    const Json type = schema.value("type", Json("object"));
    if (std::find(type.begin(), type.end(), "object") == type.end()) {
      fail(ErrorKind::invalid_argument, R"({} must have the type "object".)", origin_);
    }
    schema["type"] = "object";
    return json(schema, dialect);
  }

  // In the order of the schema.
  Rule between(const ArgumentTags& tags) {
    const Json& object = schema_.referred(root_);
    refuse_if_strict(first_keyword(
        object, {"$ref", "anyOf", "oneOf", "allOf", "enum", "const", "not", "if", "minProperties", "maxProperties",
                 "patternProperties", "propertyNames", "dependentRequired", "dependentSchemas"}));
    std::set<std::string> required;
    for (const Json& key : object.contains("required") ? object["required"] : Json()) {
      if (key.is_string()) required.insert(key.get<std::string>());
    }
    std::vector<Rule> arguments;
    if (object.contains("properties")) {
      for (const auto& [key, schema] : object["properties"].items()) {
        const bool is_required = required.erase(key) > 0;
        if (schema == false && !is_required) continue;
        const Rule rule = argument(tags, key, schema);
        arguments.push_back(is_required ? rule : builder_.optional(rule));
      }
    }
    const Json& others = object.contains("additionalProperties") ? object["additionalProperties"] : kAnyValue;
    for (const std::string& key : required) arguments.push_back(argument(tags, key, others));
    if (!object.contains("properties") && others != false) arguments.push_back(any_arguments(tags, others));
    return builder_.sequence(std::move(arguments));
  }

 private:
  Rule json(const Json& schema, JsonDialect dialect = {}) {
    return json_rule(builder_, schema,
                     {.strict = strict_, .dialect = dialect, .origin = origin_, .document = &schema_.document()});
  }

  Rule argument(const ArgumentTags& tags, const std::string& key, const Json& schema) {
    if (key.find(tags.after_key) != std::string::npos) {
      fail(ErrorKind::invalid_argument, "{} has the parameter {}, which this model cannot write. Rename it.", origin_,
           in_quotes(key));
    }
    return builder_.sequence({builder_.marker(tags.before_key), builder_.literal(key), builder_.marker(tags.after_key),
                              value(tags, schema), builder_.literal(tags.padding)});
  }

  Rule any_arguments(const ArgumentTags& tags, const Json& schema) {
    const Rule key_and_value = builder_.text_until({{std::string(tags.after_key), value(tags, schema)}});
    return builder_.repeat(
        builder_.sequence({builder_.marker(tags.before_key), key_and_value, builder_.literal(tags.padding)}));
  }

  // With its padding and its end tag. Only one level of unions is taken apart, since references may run in circles.
  Rule value(const ArgumentTags& tags, const Json& given, bool in_union = false) {
    const Json& schema = schema_.referred(given);
    spend(schema.size());  // for each search among its keywords
    const Rule padding = builder_.literal(tags.padding);
    const auto enclosed = [&](Rule rule) {
      return builder_.sequence({padding, rule, padding, builder_.marker(tags.after_value)});
    };
    if (schema == false || !schema_.allowed_types(schema).string) return enclosed(json(given));
    if (strict_ && !in_union) json(given);  // refuses what no syntax can enforce
    if (&schema != &given) refuse_if_strict(string_limit(given));

    std::vector<Rule> options;
    if (const auto key = first_keyword(schema, {"const", "enum"}); !key.empty()) {
      for (const Json& each : key == "enum" ? schema[key] : Json::array({schema[key]})) {
        const std::string text = each.is_string() ? each.get<std::string>() : each.dump();
        spend(text.size());
        options.push_back(enclosed(builder_.literal(text)));
      }
      return builder_.choice(std::move(options));
    }
    if (const auto key = first_keyword(schema, {"anyOf", "oneOf"}); !key.empty() && !in_union) {
      refuse_if_strict(string_limit(schema));
      for (const Json& branch : schema[key]) options.push_back(value(tags, branch, true));
      return builder_.choice(std::move(options));
    }
    refuse_if_strict(first_keyword(schema, {"anyOf", "oneOf", "allOf"}));
    if (!strict_ || string_limit(schema).empty()) return builder_.sequence({padding, any_string_});
    if (tags.padding.empty()) refuse_if_strict(string_limit(schema));
    // The padding serves as the string's quotes, which keeps it to one line.
    Json string_schema{{"type", "string"}};
    for (const std::string_view keyword : kStringLimits) {
      if (schema.contains(keyword)) string_schema[keyword] = schema[keyword];
    }
    options.push_back(
        builder_.sequence({json(string_schema, {.quote = tags.padding}), builder_.marker(tags.after_value)}));
    if (schema_.allowed_types(schema).null) options.push_back(enclosed(builder_.literal("null")));
    return builder_.choice(std::move(options));
  }

  static std::string_view string_limit(const Json& schema) { return first_keyword(schema, kStringLimits); }

  void spend(std::size_t steps) { builder_.workspace().spend(steps, origin_); }

  void refuse_if_strict(std::string_view keyword) const {
    if (!strict_ || keyword.empty()) return;
    fail(ErrorKind::invalid_argument,
         R"({} uses "{}" where this model's way of writing arguments cannot be held to it. Remove it, or "strict".)",
         origin_, keyword);
  }

  GrammarBuilder& builder_;
  const Json& root_;
  ToolSchema schema_;
  Rule any_string_;
  bool strict_;
  std::string origin_;
};

Rule arguments_of(const Tool& tool, GrammarBuilder& builder, const CallSyntax& syntax, Rule any_string) {
  if (!is_tool_name(tool.name)) {
    fail(ErrorKind::invalid_argument, "The model cannot call a tool named {}. Use letters, digits, '_' and '-'.",
         in_quotes(tool.name));
  }
  if (!tool.parameters) return builder.literal(syntax.tags ? "" : "{}");
  ArgumentRules rules(builder, tool, any_string);
  if (syntax.tags) return rules.between(*syntax.tags);
  return rules.as_object(syntax.gemma_notation ? JsonDialect{.quote = kGemmaQuote, .bare_keys = true} : JsonDialect());
}

}  // namespace

std::vector<Rule> argument_rules(GrammarBuilder& builder, const CallSyntax& syntax, std::span<const Tool> tools) {
  const Rule nothing = builder.sequence({});
  const Rule any_string =
      syntax.tags ? builder.text_until({{std::string(syntax.tags->after_value), nothing}}) : nothing;
  std::vector<Rule> rules;
  rules.reserve(tools.size());
  for (const Tool& tool : tools) rules.push_back(arguments_of(tool, builder, syntax, any_string));
  return rules;
}

}  // namespace scoria

#include "text/reply/call_grammar.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/reply/parameter_types.hpp"

namespace scoria {
namespace {

// The first of these that the schema has, or else nothing.
std::string_view first_keyword(const Json& schema, std::initializer_list<std::string_view> keywords) {
  const auto* found = std::ranges::find_if(keywords, [&](std::string_view each) { return schema.contains(each); });
  return found != keywords.end() ? *found : std::string_view();
}

// The arguments of one tool.
class ArgumentRules {
 public:
  ArgumentRules(GrammarBuilder& builder, const Tool& tool)
      : builder_(builder),
        root_(*tool.parameters),
        strict_(tool.strict),
        origin_("The schema of the tool " + in_quotes(tool.name)) {}

  // Arguments are an object even if the schema does not say so.
  Rule as_object(JsonDialect dialect) {
    Json schema = root_.is_object() ? root_ : Json::object();
    const Json type = schema.value("type", Json("object"));
    if (std::find(type.begin(), type.end(), "object") == type.end()) {
      fail(ErrorKind::invalid_argument, R"({} must have the type "object".)", origin_);
    }
    if (first_keyword(schema, {"$ref", "anyOf", "oneOf", "allOf"}).empty()) schema["type"] = "object";
    return json(schema, dialect);
  }

  // In the order of the schema.
  Rule between(const ArgumentTags& tags) {
    const Json& object = referred_schema(root_, root_);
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
    const Json others = object.contains("additionalProperties") ? object["additionalProperties"] : Json(true);
    for (const std::string& key : required) arguments.push_back(argument(tags, key, others));
    if (!object.contains("properties") && others != false) arguments.push_back(any_arguments(tags, others));
    return builder_.sequence(std::move(arguments));
  }

 private:
  Rule json(const Json& schema, JsonDialect dialect = {}) {
    return json_rule(builder_, schema, {.strict = strict_, .dialect = dialect, .origin = origin_, .root = &root_});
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
    const Json& schema = referred_schema(given, root_);
    const Rule padding = builder_.literal(tags.padding);
    const auto enclosed = [&](Rule rule) {
      return builder_.sequence({padding, rule, padding, builder_.marker(tags.after_value)});
    };
    if (schema == false || !allowed_types(schema, root_).string) return enclosed(json(given));
    if (strict_ && !in_union) json(given);  // refuses what no syntax can enforce
    if (&schema != &given) refuse_if_strict(string_limit(given));

    std::vector<Rule> options;
    if (const auto key = first_keyword(schema, {"const", "enum"}); !key.empty()) {
      for (const Json& each : key == "enum" ? schema[key] : Json::array({schema[key]})) {
        options.push_back(enclosed(builder_.literal(each.is_string() ? each.get<std::string>() : each.dump())));
      }
      return builder_.choice(std::move(options));
    }
    if (const auto key = first_keyword(schema, {"anyOf", "oneOf"}); !key.empty() && !in_union) {
      refuse_if_strict(string_limit(schema));
      for (const Json& branch : schema[key]) options.push_back(value(tags, branch, true));
      return builder_.choice(std::move(options));
    }
    refuse_if_strict(first_keyword(schema, {"anyOf", "oneOf", "allOf"}));
    if (!strict_ || string_limit(schema).empty()) {
      return builder_.sequence(
          {padding, builder_.text_until({{std::string(tags.after_value), builder_.sequence({})}})});
    }
    if (tags.padding.empty()) refuse_if_strict(string_limit(schema));
    // The padding serves as the string's quotes, which keeps it to one line.
    Json string_schema = schema;
    string_schema["type"] = "string";
    options.push_back(
        builder_.sequence({json(string_schema, {.quote = tags.padding}), builder_.marker(tags.after_value)}));
    if (allowed_types(schema, root_).null) options.push_back(enclosed(builder_.literal("null")));
    return builder_.choice(std::move(options));
  }

  static std::string_view string_limit(const Json& schema) {
    return first_keyword(schema, {"pattern", "format", "minLength", "maxLength"});
  }

  void refuse_if_strict(std::string_view keyword) const {
    if (!strict_ || keyword.empty()) return;
    fail(ErrorKind::invalid_argument,
         R"({} uses "{}" where this model's way of writing arguments cannot be held to it. Remove it, or "strict".)",
         origin_, keyword);
  }

  GrammarBuilder& builder_;
  const Json& root_;
  bool strict_;
  std::string origin_;
};

Rule arguments_rule(GrammarBuilder& builder, const CallSyntax& syntax, const Tool& tool) {
  if (!is_tool_name(tool.name)) {
    fail(ErrorKind::invalid_argument, "The model cannot call a tool named {}. Use letters, digits, '_' and '-'.",
         in_quotes(tool.name));
  }
  if (!tool.parameters) return builder.literal(syntax.tags ? "" : "{}");
  ArgumentRules rules(builder, tool);
  if (syntax.tags) return rules.between(*syntax.tags);
  return rules.as_object(syntax.gemma_notation ? JsonDialect{.quote = kGemmaQuote, .bare_keys = true} : JsonDialect());
}

}  // namespace

CallGrammar::CallGrammar(GrammarBuilder& builder, const CallSyntax& syntax, const ReplyRules& rules)
    : builder_(builder), syntax_(syntax), rules_(rules) {
  for (const Tool& tool : rules.tools) arguments_.push_back(arguments_rule(builder, syntax, tool));
}

Rule CallGrammar::calls() {
  std::vector<Rule> options;
  options.reserve(syntax_.spellings.size());
  for (const CallSpelling& spelling : syntax_.spellings) {
    options.push_back(builder_.sequence({builder_.marker(spelling.open), after_opening(spelling)}));
  }
  return builder_.choice(std::move(options));
}

std::vector<GrammarBuilder::Branch> CallGrammar::beginnings() {
  std::vector<GrammarBuilder::Branch> branches;
  branches.reserve(syntax_.spellings.size());
  for (const CallSpelling& spelling : syntax_.spellings) {
    branches.push_back({std::string(spelling.open), after_opening(spelling)});
  }
  return branches;
}

// A call begins the reply with a brace or a tag, and has one of two keys.
Rule CallGrammar::text_unlike_a_call() {
  std::vector<Rule> harmless_starts;
  for (char first = '!'; first <= '~'; ++first) {
    if (first != '{' && first != '<') harmless_starts.push_back(builder_.literal({&first, 1}));
  }
  const Rule dead_end = builder_.choice({});
  return builder_.choice({
      builder_.sequence({builder_.choice(std::move(harmless_starts)), builder_.text_until({}, true)}),
      builder_.text_until({{R"("parameters")", dead_end}, {R"("arguments")", dead_end}}, true),
  });
}

Rule CallGrammar::after_opening(const CallSpelling& spelling) {
  std::vector<Rule> tools;
  tools.reserve(arguments_.size());
  const Rule after_name = builder_.marker(spelling.after_name);
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    tools.push_back(builder_.sequence({builder_.literal(rules_.tools[i].name), after_name, arguments_[i]}));
  }
  const Rule call = builder_.sequence({builder_.choice(std::move(tools)), builder_.marker(spelling.after_arguments)});
  std::vector<Rule> parts{builder_.marker(spelling.before_name), call};
  if (rules_.parallel_calls && !spelling.next.empty()) {
    parts.push_back(builder_.repeat(builder_.sequence({builder_.marker(spelling.next), call})));
  }
  parts.push_back(builder_.marker(spelling.close));
  return builder_.sequence(std::move(parts));
}

}  // namespace scoria

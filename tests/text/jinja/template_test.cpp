// Origins, limits and messages. test_jinja_language.py holds the language itself against Jinja.
#include "text/jinja/template.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <pthread.h>

#include <random>
#include <ranges>
#include <scoria/error.hpp>

#include "support/system.hpp"

namespace scoria::jinja {
namespace {

using testing::HasSubstr;

// The user's bytes are shown between « and ».
std::string render(std::string_view source, std::string_view user_text = "") {
  Dict variables;
  variables.set("u", {user_text, Origin::user});
  const MarkedText result = Template(source, "The template").render(variables, 5'000'000);
  std::string shown = result.text();
  for (const auto& range : std::views::reverse(result.user_ranges())) {
    shown.insert(range.end, "»").insert(range.begin, "«");
  }
  return shown;
}

std::string error_of(std::string_view source) {
  try {
    render(source);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// 512 KiB is what macOS gives a thread. Frames that a sanitizer pads need more.
std::string error_on_small_stack(std::string source) {
  constexpr std::size_t kStackBytes = test::kIsSanitized ? 8 << 20 : 512 << 10;
  const auto replace_by_error = [](void* text) -> void* {
    *static_cast<std::string*>(text) = error_of(*static_cast<std::string*>(text));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, replace_by_error, &source) != 0) return "no thread";
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return source;
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

struct Case {
  std::string source;
  std::string_view expected;
};

TEST(Origin, FollowsEveryByte) {
  const Case cases[] = {
      {"<{{ u }}>", "<«a é\n»>"},
      {"{{ '<' + u + '>' ~ u * 2 }}", "<«a é\n»>«a é\na é\n»"},
      {"{{ ('<' + u + '>')[:4] }}|{{ ('<' + u)[::-1] }}|{{ u[2] }}", "<«a é»|«\né a»<|«é»"},
      {"{{ ('<' + u) | trim | upper }}|{{ (u + 'x') | title }}", "<«A É»|«A É\n»X"},
      {"{{ u.split() | join('|') }}|{{ u.join('<>') }}", "«a»|«é»|<«a é\n»>"},
      {"{{ u.replace(' ', '|') }}{{ '<x>' | replace('x', u) }}", "«a»|«é\n»<«a é\n»>"},
      {"{{ u.partition(' ') | reverse | join }}|{{ u.splitlines()[0].removeprefix('a') }}", "«é\n a»|« é»"},
      {"{{ {u: ['t', u]} | tojson }}", R"({"«a é\n»": ["t", "«a é\n»"]})"},
      {"{{ u | tojson(ensure_ascii=true) }}{{ [u] }}", R"("«a \u00e9\n»"['«a é\n»'])"},
      {"{{ '<%.3s>' % u }}{{ '<{}>'.format(u) }}{{ (u + '%s') % 't' }}", "<«a é»><«a é\n»>«a é\n»t"},
      {"{{ (u + 't') | indent(1) }}{{ ('<' + u) | e }}", "«a é\n» t&lt;«a é\n»"},
      {"{% for c in 't' + u[0] %}{{ c }}|{% endfor %}{{ {u: 1} | first }}", "t|«a»|«a é\n»"},
      {"{% macro m(x) %}<{{ x }}>{% endmacro %}{% set b %}{{ m(u) }}{% endset %}{{ b | safe }}", "<«a é\n»>"},
      {"{{ '{:>6.3}|{!a}'.format(u, u) }}{{ 't'.center(3, u[0]) }}", R"(   «a é»|'«a \xe9\n»'«a»t«a»)"},
      {"{{ ('<b>' + u + '&lt;') | striptags }}|{{ ('t ' + u) | urlencode }}", "«a é »<|t%20«a%20%C3%A9%0A»"},
      {"{{ ('t ' + u) | wordwrap(3) }}|{{ [u] | pprint }}|{{ '<' | safe + u }}", "t «a»\n«é»|['«a é\\n»']|<«a é\n»"},
      {"{{ '%c' % 60 }}|{{ (u + 't').translate({97: 60}) }}", "«<»|«< é\n»t"},
      {"{% for x in [[u]] recursive %}<{{ x if x is string else loop(x) }}{% endfor %}", "<<«a é\n»"},
      {"{% filter upper %}t{{ u }}{% endfilter %}{{ strftime_now(u[0]) }}", "T«A É\na»"},
  };
  for (const Case& c : cases) EXPECT_EQ(render(c.source, "a é\n"), c.expected) << c.source;
}

TEST(Origin, InvalidBytesPassThrough) {
  EXPECT_EQ(render("{{ u | trim | upper }}{{ u[::-1] | length }}", " a\xFF\xE8\xAA "), "«A\xFF\xE8\xAA»5");
}

TEST(Source, MayStartWithAByteOrderMark) {
  EXPECT_EQ(render("\xEF\xBB\xBF  {% if true %}\r\na{% endif %}"), "a");
}

TEST(Errors, NameTheLineAndTheCause) {
  const Case cases[] = {
      {"a\r\n{#\n#}\n{{ 'x\n' + nope.b }}", R"(line 5: "nope" is undefined)"},
      {"{% macro m() %}\n{{ 1 + 'a' }}\n{% endmacro %}\n{{ m() }}", "line 2: cannot add an integer and a string"},
      {"\n{% if true %}\n\n", "line 2: a block lacks its 'endif'"},
      {"{% if false %}\n{% elif [].append(1) %}{% endif %}", R"(line 2: "append" is undefined)"},
      {"\n{{ raise_exception('No\nway') }}", R"(refuses this conversation at line 2: "No\nway")"},
  };
  for (const Case& c : cases) EXPECT_THAT(error_of(c.source), HasSubstr(c.expected)) << c.source;
}

// Repeats `statement`, which can change ns.x.
std::string grow(std::string_view start, std::string_view statement, int times) {
  return fmt::format("{{% set ns = namespace(x={}) %}}{{% for i in range({}) %}}{}{{% endfor %}}", start, times,
                     statement);
}

TEST(Limits, BoundTheStack) {
  constexpr std::string_view kNesting = "nest more than 64 deep";
  constexpr std::string_view kRecursion = "nest more than 512 deep";
  const std::string deep_list = grow("1", "{% set ns.x = [ns.x] %}", 255);
  const Case cases[] = {
      {"{{" + repeated("(", 9999) + repeated(")", 9999) + "}}", kNesting},
      {"{{" + repeated("1 or 1 and 1 < 1 + 1 ~ 1 * 1 ** 1 | f(a=", 9999) + repeated(")", 9999) + "}}", kNesting},
      {"{{" + repeated("not ", 9999) + "}}", kNesting},
      {"{{" + repeated("- ", 9999) + "}}", kNesting},
      {"{{" + repeated("1 if 1 else ", 9999) + "}}", kNesting},
      {"{% set " + repeated("(", 9999) + repeated(")", 9999) + "%}", kNesting},
      {repeated("{% for x in y %}", 9999), kNesting},
      {"{{ 1" + repeated(" + 1", 9999) + "}}", "more than 256 operations"},
      {"{{ a" + repeated(".b", 9999) + "}}", "more than 256 operations"},
      {"{{ a" + repeated("|b", 9999) + "}}", "more than 256 operations"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", kRecursion},
      {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", kRecursion},
      {deep_list + "{% macro m() %}{% call m() %}{% endcall %}{{ caller }}{% endmacro %}{{ m() }}", kRecursion},
      {deep_list + "{% macro m() %}{{ ns.x | tojson ~ ns.x ~ (ns.x < ns.x) ~ m() }}{% endmacro %}{{ m() }}",
       kRecursion},
      {grow("1", "{% set ns.x = [ns.x] %}", 9999), "nest more than 256 deep"},
      {grow("1", "{% set ns.x = {'k': ns.x}.get %}", 9999), "nest more than 256 deep"},
      {grow("1", "{% for j in [ns.x] %}{% set ns.x = loop %}{% endfor %}", 9999), "nest more than 256 deep"},
      {grow("1", "{% set ns.x = namespace(next=ns.x, first=ns) %}", 99999), "no error"},
      {grow("1", "{% set ns.x = cycler(ns.x) %}", 9999), "nest more than 256 deep"},
      {deep_list + "{% for x in [1] recursive %}{{ loop([1]) if loop.depth < 100 else ns.x | pprint }}{% endfor %}",
       "no error"},
      {"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", kRecursion},
      {grow("1", "{% for j in [1] recursive %}{% set ns.x = loop %}{% endfor %}", 1) + "{{ ns.x([]) }}",
       "after its block has ended"},
      {"{{ 'a' | map(*['map'] * 99999) }}", "cannot be mapped"},
      {grow("1", "{% macro m() %}{% endmacro %}{% set ns.x = m %}", 1) + "{{ ns.x() }}", "after its block has ended"},
  };
  for (const Case& c : cases) {
    EXPECT_THAT(error_on_small_stack(c.source), HasSubstr(c.expected)) << c.source.substr(0, 200);
  }
}

TEST(Limits, BoundTimeAndMemory) {
  constexpr std::string_view kSteps = "more than 5000000 steps";
  constexpr std::string_view kSize = "longer than 32000000 bytes";
  const std::string doubled_list = grow("1", "{% set ns.x = [ns.x, ns.x] %}", 99);
  const Case cases[] = {
      {std::string(1'000'001, 'a'), "larger than the limit"},
      {"{{ range(10 ** 18) }}", "more than 100000 numbers"},
      {"{{ 9 ** 9999999999 }}", "64 bits"},
      {"{{ (-9223372036854775807 - 1) // -1 }}", "64 bits"},
      {"{{ [1] * 10 ** 18 }}", kSteps},
      {"{{ 'a' * 999 * 10 ** 18 }}", kSize},
      {"{{ 1 | tojson(indent=10 ** 18) }}", kSize},
      {"{{ '%99999999999s' % 1 }}", "too large"},
      {"{{ '{:.9999999f}'.format(1) }}", "more than 2000 digits"},
      {"{{ 'a' | center(10 ** 18) }}", kSize},
      {"{{ '\t'.expandtabs(10 ** 18) }}", kSize},
      {"{{ [1] | batch(10 ** 18, 0) }}", kSteps},
      {"{{ [1] | slice(10 ** 18) }}", kSteps},
      {"{{ ('a' * 9999999) | wordwrap(1) }}", kSteps},
      {grow("'a'", "{% set ns.x = ns.x + ns.x %}", 99), kSize},
      {grow("'a' * 9999", "{{ ns.x }}", 9999), kSize},
      {grow("range(99999)", "{% for j in ns.x %}{% endfor %}", 99999), kSteps},
      {grow("'a' * 999999", "{{ ns.x[:99999] + 'b' in ns.x }}", 99), kSteps},
      {doubled_list + "{{ ns.x == ns.x }}", kSteps},
      {doubled_list + "{{ ns.x }}", kSteps},
  };
  for (const Case& c : cases) EXPECT_THAT(error_of(c.source), HasSubstr(c.expected)) << c.source.substr(0, 200);
}

// Copying either in each pass would take a hundred times the steps.
TEST(Limits, LetATextOrAListGrowInALoop) {
  EXPECT_EQ(render(grow("''", "{% set ns.x = ns.x + '<' + u %}", 99999) + "{{ ns.x[-4:] }}", "a"), "<«a»<«a»");
  EXPECT_EQ(render(grow("[]", "{% set ns.x = ns.x + [i] %}", 99999) + "{{ ns.x | length }}"), "99999");
}

TEST(Limits, AnyJumbleOfTokensRendersOrIsAOneLineError) {
  const std::vector<std::string_view> pieces = {
      "{{ ", " }}", "{% ", " %}", "{#", "#}", "-",  "+",    "(",      ")",    "[",     "]",      "{",    "}",
      ":",   ",",   ".",   "|",   "'",  "\\", "\n", " if ", "endif",  "for ", " in ",  "endfor", "set ", "=",
      "u",   "1",   "0.5", "%",   "*",  " ",  "é",  " is ", " else ", "raw",  "split", "tojson", "\xFF", "'%s{}'"};
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    std::string source = i % 2 == 0 ? "{{ u" : "";
    for (auto count = random() % 8; count > 0; --count) source += pieces[random() % pieces.size()];
    ASSERT_EQ(error_of(source + (i % 2 == 0 ? "}}" : "")).find('\n'), std::string::npos) << source;
  }
}

}  // namespace
}  // namespace scoria::jinja

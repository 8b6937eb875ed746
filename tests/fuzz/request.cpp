// A request to any route, from its headers to its reply. The input is "METHOD PATH", lines of "Name: value", an empty
// line and the body.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <random>
#include <utility>

#include "base/ascii.hpp"
#include "base/json.hpp"
#include "base/text_file.hpp"
#include "fuzz/fuzz.hpp"
#include "models/tiny_model.hpp"
#include "server/client_watch.hpp"
#include "server/server.hpp"

namespace scoria {
namespace {

using namespace server;
using namespace std::chrono_literals;

constexpr std::string_view kKey = "key";

constexpr const char* kTemplate = R"(
{%- for tool in tools or [] %}{{ tool.function.name }}{% endfor %}
{%- for message in messages %}<|im_start|>{{ message.role[0] + message.reasoning_content | default('') + message.content }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}\n</tool_call>' }}
  {%- endfor %}<|im_end|>
{%- endfor %}
{%- if enable_thinking is false %}<think></think>{% else %}<think>{% endif %})";

// Its model chats, reasons, calls tools, fills gaps and embeds.
class Rig {
 public:
  Server& server() { return server_; }

 private:
  CatalogOptions options() const {
    setenv("SCORIA_HOME", tiny_.path().c_str(), 1);  // where receipts are looked for
    Json tokenizer = Json::parse(read_text_file(tiny_.path() / "tokenizer.json"));
    for (TokenId id = test::TinyModel::kTurnEnd; const char* name : {"<|fim_prefix|>", "<|fim_suffix|>"}) {
      tokenizer["added_tokens"].push_back({{"id", ++id}, {"content", name}, {"special", true}});
    }
    tiny_.write("tokenizer.json", tokenizer.dump());
    const auto load = [this](bool /*may_shrink*/) {
      const EngineOptions engine{.backend = EngineOptions::Backend::cpu, .threads = 1, .chat_template = kTemplate};
      return std::make_unique<Service>(
          tiny_.path(), ServiceOptions{.engine = engine, .parallel = 2, .queue = 6, .pooling = Pooling::mean});
    };
    return {.listings = {{.name = "tiny", .generates = true, .load = load}},
            .default_name = "tiny",
            .host_memory = UINT64_MAX};
  }

  test::TinyModel tiny_{{.context = 256}};
  Catalog catalog_{options()};
  Server server_{catalog_, SiteCheck("0.0.0.0", {"a.example"}, {"https://b.example"}), ApiKey(kKey)};
};

// Returns what stands before the first `mark`, and leaves what follows it.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), taken.size() + mark.size()));
  return taken;
}

std::map<std::string, std::string> read_headers(std::string_view lines) {
  std::map<std::string, std::string> headers{{"host", "localhost"}, {"x-api-key", std::string(kKey)}};
  while (!lines.empty()) {
    std::string_view line = take_until(lines, "\n");
    const std::string name = ascii_lowercase(take_until(line, ": "));
    headers[name] = take_until(line, "\r");  // as no header can hold one
  }
  return headers;
}

void check_events(std::string_view events) {
  while (!events.empty()) {
    std::string_view event = take_until(events, "\n\n");
    if (event.starts_with(':')) continue;
    if (event.starts_with("event: ")) take_until(event, "\n");
    expect(take_until(event, ": ") == "data" && event.find('\n') == std::string_view::npos, "an event is one line");
    expect(event == "[DONE]" || Json::accept(event), "an event is JSON");
    expect(!event.ends_with(R"("server_error","param":null,"code":null}})"), event);
  }
}

void check(const HttpResponse& response) {
  expect(response.status < 500, response.body);
  for (const auto& [name, value] : response.headers) {
    expect(value.find_first_of("\r\n") == std::string::npos, "a header is one line");
  }
  if (response.stream) {
    response.stream([](std::string_view events) {
      check_events(events);
      return true;
    });
  } else if (response.content_type == "application/json" && (response.status >= 400 || !response.body.empty())) {
    expect(Json::accept(response.body), "a body is JSON");
  }
}

void collect_nodes(Json& json, std::vector<Json*>& nodes) {
  nodes.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& inner : json) collect_nodes(inner, nodes);
}

// Puts an odd value in the place of one, or moves a part of this or an earlier body there, or removes a member.
void change_one_value(Json& body, std::minstd_rand& random) {
  static Json odd =
      Json::parse(R"([null, true, false, 0, -1, 1, 2, 0.5, 1e-45, 1e300, 2147483647, 4294967296, "", "\u0000",
      "é", "</think>", "<|im_end|>", [], {}, [[]], [{}], [null], [""], [0]])");
  static Json earlier = Json::object();
  const auto any_in = [&](Json& json) -> Json& {
    std::vector<Json*> nodes;
    collect_nodes(json, nodes);
    return *nodes[random() % nodes.size()];
  };
  Json other = any_in(random() % 2 == 0 ? odd : earlier);
  earlier = body;
  Json& place = random() % 4 == 0 ? body : any_in(body);
  const auto any_member = [&](auto& container) { return std::next(container.begin(), random() % container.size()); };
  if (place.is_object() && other.is_object() && !other.empty()) {
    const auto member = any_member(other);
    place[member.key()] = *member;
  } else if (place.is_structured() && !place.empty() && random() % 2 == 0) {
    place.erase(any_member(place));
  } else if (place.is_array() && random() % 2 == 0) {
    place.push_back(std::move(other));
  } else if (&place != &body) {
    place = std::move(other);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static Rig rig;
  ClientWatch().note_text(input);

  // The model is far slower than all else, so most clients leave as soon as their request has been read.
  const bool waits = std::hash<std::string_view>()(input) % 16 == 0;
  const auto departure = std::chrono::steady_clock::now() + (waits ? 300ms : 0ms);

  std::string_view head = take_until(input, "\n\n");
  std::string_view target = take_until(head, "\n");
  std::map<std::string, std::string> headers = read_headers(head);
  check(rig.server().handle({.method = std::string(take_until(target, " ")),
                             .path = std::string(take_until(target, "?model=")),
                             .model = std::string(target),
                             .header = [&](const std::string& name) { return headers[ascii_lowercase(name)]; },
                             .read_body = [&](const Receive& receive) { receive(input); },
                             .client_left = [=] { return std::chrono::steady_clock::now() >= departure; }}));
}

}  // namespace scoria

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// Changed bytes are seldom still JSON, so every other change is one of values.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string head(scoria::take_until(input, "\n\n"));
  scoria::Json body = random() % 2 == 0 ? scoria::Json::parse(input, nullptr, false) : scoria::Json();
  if (!body.is_object()) return LLVMFuzzerMutate(data, size, room);
  scoria::change_one_value(body, random);
  const std::string changed = head + "\n\n" + scoria::json_text(body);
  return changed.size() > room ? size : changed.copy(reinterpret_cast<char*>(data), room);
}

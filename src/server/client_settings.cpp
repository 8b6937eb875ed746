#include "server/client_settings.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/json.hpp"

namespace scoria::server {
namespace {

constexpr std::string_view kKey = R"("$SCORIA_API_KEY")";
constexpr std::string_view kShell = "In a shell";
constexpr std::string_view kLineBreak = " \\\n  ";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// A terminal would act on control characters, and TOML and YAML refuse them.
std::string spell_controls(std::string text, std::string (*spell)(int code)) {
  for (int code = 0; code < 0xA0; ++code) {
    if (code >= ' ' && code <= '~') continue;
    const std::string utf8 = std::string(code < 0x80 ? "" : "\xC2") + static_cast<char>(code);
    text = replaced(std::move(text), utf8, spell(code));
  }
  return text;
}

std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
  if (text.find_first_not_of(kPlain) == std::string::npos) return text;
  const auto spell = [](int code) { return fmt::format(R"('$'{}\x{:02x}'')", code < 0x80 ? "" : R"(\xc2)", code); };
  return "'" + spell_controls(replaced(text, "'", R"('\'')"), spell) + "'";
}

// JSON, TOML, YAML and Vim all read it alike.
std::string string_literal(const std::string& text) {
  return spell_controls(json_text(Json(text)), [](int code) { return fmt::format(R"(\u{:04x})", code); });
}

std::string curl(const std::string& url, const std::string& model) {
  const std::string body =
      fmt::format(R"({{"model": {}, "messages": [{{"role": "user", "content": "Hello"}}]}})", string_literal(model));
  return fmt::format(R"(curl {1}{0}-H "Authorization: Bearer $SCORIA_API_KEY"{0}-H 'Content-Type: application/json')"
                     "{0}-d {2}",
                     kLineBreak, shell_word(url + "/v1/chat/completions"), shell_word(body));
}

// The Haiku model is the one that it asks for in the background.
std::string claude_code(const std::string& url, const std::string& model, std::optional<int> context) {
  const std::string window = context ? fmt::format("CLAUDE_CODE_MAX_CONTEXT_TOKENS={}{}", *context, kLineBreak) : "";
  return fmt::format(
      "ANTHROPIC_BASE_URL={1}{0}ANTHROPIC_AUTH_TOKEN={2}{0}ANTHROPIC_MODEL={3}{0}ANTHROPIC_DEFAULT_HAIKU_MODEL={3}{0}"
      "{4}claude",
      kLineBreak, shell_word(url), kKey, shell_word(model), window);
}

std::string codex(const std::string& url, const std::string& model, std::optional<int> context) {
  return fmt::format(R"(model = {}
model_provider = "scoria"
{}
[model_providers.scoria]
name = "scoria"
base_url = {}
env_key = "SCORIA_API_KEY"
wire_api = "responses")",
                     string_literal(model), context ? fmt::format("model_context_window = {}\n", *context) : "",
                     string_literal(url + "/v1"));
}

// Its own default port is scoria's too.
std::string open_webui(const std::string& url) {
  return fmt::format("OPENAI_API_BASE_URL={1}{0}OPENAI_API_KEY={2}{0}open-webui serve --port 3000", kLineBreak,
                     shell_word(url + "/v1"), kKey);
}

std::string continue_config(const std::string& url, const std::string& model, std::optional<int> context) {
  return fmt::format(R"(name: scoria
version: 1.0.0
schema: v1
models:
  - name: {0}
    provider: openai
    model: {0}
    apiBase: {1}
    apiKey: YOUR_KEY{2})",
                     string_literal(model), string_literal(url + "/v1"),
                     context ? fmt::format("\n    defaultCompletionOptions:\n      contextLength: {}", *context) : "");
}

std::string llama_vim(const std::string& url, const std::string& model) {
  return fmt::format(R"(let g:llama_config = {{
  \ 'endpoint_fim': {},
  \ 'model_fim': {},
  \ 'api_key': $SCORIA_API_KEY,
  \ }})",
                     string_literal(url + "/infill"), string_literal(model));
}

}  // namespace

std::vector<ClientSettings> client_settings(const std::string& url, const std::string& model,
                                            std::optional<int> context) {
  const std::string openai =
      fmt::format("export OPENAI_BASE_URL={}{}OPENAI_API_KEY={}", shell_word(url + "/v1"), kLineBreak, kKey);
  return {
      {.client = "OpenAI SDK", .place = kShell, .text = openai, .shown_at_start = true},
      {"curl", kShell, curl(url, model)},
      {.client = "Claude Code", .place = kShell, .text = claude_code(url, model, context), .shown_at_start = true},
      {"Codex CLI", "At the top of ~/.codex/config.toml", codex(url, model, context)},
      {"Open WebUI", "In a shell, at its first start; later, in its admin settings", open_webui(url)},
      {"Continue", "In ~/.continue/config.yaml, with your key for YOUR_KEY", continue_config(url, model, context)},
      {"llama.vim", "In your vimrc, before the plugin loads", llama_vim(url, model)},
  };
}

std::vector<std::string> start_lines(const std::string& url, const std::string& model, std::optional<int> context) {
  std::vector<std::string> lines{fmt::format("The chat page, with settings for more clients than these: {}/", url)};
  for (const ClientSettings& settings : client_settings(url, model, context)) {
    if (!settings.shown_at_start) continue;
    lines.push_back(fmt::format("  {}: {}", settings.client, replaced(settings.text, kLineBreak, " ")));
  }
  return lines;
}

Json native_clients(const HttpRequest& request, const Json& model_list) {
  const bool is_secure = request.is_encrypted || request.header("X-Forwarded-Proto") == "https";
  const std::string url = fmt::format("{}://{}", is_secure ? "https" : "http", request.header("Host"));
  Json models = Json::array();
  for (const Json& model : model_list.at("data")) {
    const Json length = model.value("max_model_len", Json());
    const std::optional<int> context = length.is_null() ? std::nullopt : std::optional(length.get<int>());
    Json clients = Json::array();
    for (const ClientSettings& settings : client_settings(url, model.at("id").get<std::string>(), context)) {
      clients.push_back({{"name", settings.client}, {"place", settings.place}, {"text", settings.text}});
    }
    models.push_back({{"id", model.at("id")}, {"clients", std::move(clients)}});
  }
  return {{"models", std::move(models)}};
}

std::string local_url(const HttpServer& http) {
  return replaced(replaced(http.url(), "//0.0.0.0:", "//127.0.0.1:"), "//[::]:", "//[::1]:");
}

}  // namespace scoria::server

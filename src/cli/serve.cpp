#include <algorithm>
#include <atomic>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "cli/commands.hpp"
#include "cli/model_argument.hpp"
#include "cli/prompt_input.hpp"
#include "cli/ranks.hpp"
#include "cli/sandbox_flags.hpp"
#include "cli/served_models.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "server/client_settings.hpp"
#include "server/server.hpp"
#include "server/web_page.hpp"

namespace scoria::cli {
namespace {

using namespace server;

constexpr int kHighestPort = 65535;

// The first signal lets running replies finish.
void run_until_signal(Server& server, HttpServer& http, int most_waiting) {
  std::atomic<bool> has_failed = false;
  const std::jthread watcher([&] {
    wait_for_stop();
    if (has_failed) return;
    log_info("Finishing the requests under way. A second signal ends them.");
    server.drain();
    http.stop();
  });
  try {
    server.run(http, most_waiting);
  } catch (...) {
    has_failed = true;
    request_stop();
    throw;
  }
}

class ServeCommand final : public Command {
 public:
  Parameters parameters() override {
    return models_.parameters() +
           Parameters{
               {"--host", &host_, "The address to listen on; 0.0.0.0 opens the server to the network"},
               {"--port", &port_, "0 takes any that is free"},
               {"--api-key", &api_key_, "Use this key and not the stored one (default: SCORIA_API_KEY)"},
               {"--new-key", &new_key_, "Replace the stored key, and print the new one"},
               {"--no-auth", &no_auth_, "Ask for no key; only on a loopback address"},
               {"--allow-host", &hosts_, "Answer to this name too; may be repeated"},
               {"--allow-origin", &origins_, "Let pages from this origin call the server (CORS); may be repeated"},
               {"--tls-cert", &certificate_, "Serve HTTPS with this PEM certificate"},
               {"--tls-key", &private_key_, "Its private key"},
           } +
           sandbox_.parameters();
  }

  void run() override {
    if (!api_key_) api_key_ = environment_variable("SCORIA_API_KEY");
    if (api_key_) api_key_ = without_file_marks(*api_key_);
    check_flags();
    sandbox_.check();
    Ranks ranks(models_.flags.engine);
    if (ranks.are_several() && (models_.arguments.size() != 1 || models_.settings_file)) {
      fail(ErrorKind::invalid_argument, "Ranks serve one model. Name one MODEL, and no --settings.");
    }
    if (ranks.follows()) return follow(ranks);

    SiteCheck sites(host_, hosts_, origins_);
    std::optional<ApiKey> key = existing_key();

    HttpServer http(host_, port_, certificate_ ? std::optional(TlsFiles{*certificate_, *private_key_}) : std::nullopt);
    auto [options, needs] = models_.gather();
    sandbox_.enter(needs);
    const std::optional<std::string> first =
        models_.arguments.empty() ? std::nullopt : std::optional(options.listings.front().name);
    Catalog catalog(std::move(options));
    if (first) catalog.acquire(*first, [] { return false; });
    const std::vector<Catalog::Row> models = catalog.rows();
    if (models.empty()) {
      fail(ErrorKind::not_found,
           "No model has been downloaded. Name one: scoria serve MODEL, with a file or owner/repo.");
    }
    if (!key && !no_auth_) key = make_key(local_url(http));

    Server server(catalog, std::move(sites), std::move(key));
    if (!is_loopback(host_) && !certificate_)
      log_warning("Without --tls-cert, keys and prompts cross the network openly.");
    if (const Catalog::Row& model = models.front(); model.generates) {
      for (const std::string& line : start_lines(local_url(http), model.name, model.context)) log_info("{}", line);
    }
    catch_stop_signals();
    log_info("Serving {} at {}/v1", models.size() == 1 ? models.front().name : fmt::format("{} models", models.size()),
             http.url());
    run_until_signal(server, http, models_.flags.service.queue);
  }

 private:
  void follow(Ranks& ranks) const {
    const std::filesystem::path model = ModelArgument{models_.arguments.front()}.locate();
    EngineOptions options = models_.flags.engine.options();
    models_.flags.trust.apply_to(options);
    sandbox_.enter({.models = {model}, .gpu = options.backend != EngineOptions::Backend::cpu});
    ranks.follow(model, options);
  }

  void check_flags() const {
    refuse_if(port_ > kHighestPort, fmt::format("--port takes a number up to {}.", kHighestPort));
    refuse_if(host_.empty(), "--host is empty. Give an address, such as 127.0.0.1.");
    refuse_if(certificate_.has_value() != private_key_.has_value(), "--tls-cert and --tls-key go together. Give both.");
    refuse_if(no_auth_ && !is_loopback(host_), "--no-auth would open the model to the network. Drop it, or --host.");
    refuse_if(no_auth_ && (std::ranges::count(origins_, "*") > 0 || std::ranges::count(hosts_, "*") > 0),
              "--no-auth with * would open the model to every web page. Name the origins and hosts, or use a key.");
    refuse_if(no_auth_ && (api_key_ || new_key_),
              "--no-auth uses no key. Drop it, or --new-key, --api-key and SCORIA_API_KEY.");
    refuse_if(new_key_ && api_key_, "--new-key makes a key, but --api-key or SCORIA_API_KEY gives one. Drop either.");
    const auto is_visible = [](char sign) { return sign > ' ' && sign <= '~'; };
    refuse_if(api_key_ && (api_key_->empty() || !std::ranges::all_of(*api_key_, is_visible)),
              "The API key must be ASCII with no spaces or line breaks, and not empty. Correct it.");
  }

  static std::filesystem::path key_file() { return state_folder() / "server-key.json"; }

  std::optional<ApiKey> existing_key() const {
    if (api_key_) return ApiKey(*api_key_);
    return no_auth_ || new_key_ ? std::nullopt : ApiKey::load(key_file());
  }

  // Printed first: a stored key that nobody has seen would lock the user out.
  static ApiKey make_key(std::string_view url) {
    const std::string text = make_key_text();
    log_info("This is your API key, and a link that signs in with it. Keep it: it is shown just this once.");
    print_result(fmt::format("{}\n{}\n", text, sign_in_link(url, text)));
    ApiKey key(text);
    key.store(key_file());
    return key;
  }

  ServedModels models_;
  SandboxFlags sandbox_;
  std::string host_ = "127.0.0.1";
  int port_ = 8080;
  std::optional<std::string> api_key_;
  bool new_key_ = false;
  bool no_auth_ = false;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
  std::optional<std::string> certificate_;
  std::optional<std::string> private_key_;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() {
  return std::make_unique<ServeCommand>();
}

}  // namespace scoria::cli

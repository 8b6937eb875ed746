#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "cli/chat_flags.hpp"
#include "cli/commands.hpp"
#include "cli/inference_flags.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "server/server.hpp"

namespace scoria::cli {
namespace {

using namespace server;

constexpr int kHighestPort = 65535;
constexpr int kLongestQueue = 10'000;  // each waiting request has a thread

sem_t stop_wanted;

// The first signal lets running replies finish, and a second one ends the process.
void catch_stop_signals() {
  sem_init(&stop_wanted, 0, 0);
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int /*signal*/) {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    sem_post(&stop_wanted);
  };
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void run_until_signal(Server& server) {
  std::atomic<bool> has_failed = false;
  const std::jthread watcher([&] {
    while (sem_wait(&stop_wanted) != 0 && errno == EINTR) {
    }
    if (has_failed) return;
    log_info("Finishing the requests under way. A second signal ends them.");
    server.drain();
  });
  try {
    server.run();
  } catch (...) {
    has_failed = true;
    sem_post(&stop_wanted);
    throw;
  }
}

class ServeCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{
               model_.parameter(),
               {"--host", &host_, "The address to listen on; 0.0.0.0 opens the server to the network"},
               {"--port", &port_, "0 takes any that is free"},
               {"--name", &name_, "What clients see the model called (default: its file's or repository's name)"},
               {"--api-key", &api_key_, "Use this key and not the stored one (default: SCORIA_API_KEY)"},
               {"--new-key", &new_key_, "Replace the stored key, and print the new one"},
               {"--no-auth", &no_auth_, "Ask for no key; only on a loopback address"},
               {"--allow-host", &hosts_, "Answer to this name too; may be repeated"},
               {"--allow-origin", &origins_, "Let pages from this origin call the server (CORS); may be repeated"},
               {"--tls-cert", &certificate_, "Serve HTTPS with this PEM certificate"},
               {"--tls-key", &private_key_, "Its private key"},
               {.name = "--parallel",
                .target = &service_.parallel,
                .help = "Replies that run together (default: 32, or what fits)",
                .minimum = 1},
               {.name = "--cache-contexts",
                .target = &service_.contexts,
                .help = "The cache that they share, in whole contexts (default: 4, or what fits)",
                .minimum = 1},
               {"--queue", &service_.queue, "Replies that may wait besides"},
               {"--no-prefix-cache", &no_prefix_cache_, "Compute every prompt from its beginning"},
               {"--allow-control-tokens", &allow_control_tokens_, "Let messages spell tokens such as <|im_end|>"},
           } +
           chat_.parameters() + engine_.parameters();
  }

  void run() override {
    if (!api_key_) api_key_ = environment_variable("SCORIA_API_KEY");
    check_flags();
    SiteCheck sites(host_, hosts_, origins_);
    service_.engine = engine_.options();
    service_.engine.chat_template = chat_.read_template();
    service_.prefix_cache = !no_prefix_cache_;
    std::optional<ApiKey> key = existing_key();

    HttpServer http(host_, port_, certificate_ ? std::optional(TlsFiles{*certificate_, *private_key_}) : std::nullopt);
    Service service(model_.locate(), service_);
    const std::optional<ChatTemplate>& chat_template = service.text().working_template();
    chat_.warn_unless_heeded(chat_template && chat_template->has_think_switch());
    if (!key && !no_auth_) key = make_key();

    const Offer offer{service, name_.value_or(model_.short_name()), allow_control_tokens_, chat_.think, unix_time()};
    Server server(http, offer, std::move(sites), std::move(key));
    log_info("Running on {}.", service.device());
    log_info("The context is {} tokens. Up to {} replies run together, in a cache of {} tokens.", service.context(),
             service.parallel(), service.cache_tokens());
    if (!is_loopback(host_) && !certificate_)
      log_warning("Without --tls-cert, keys and prompts cross the network openly.");
    catch_stop_signals();
    log_info("Serving {} at {}/v1", offer.name, http.url());
    run_until_signal(server);
  }

 private:
  void check_flags() const {
    const auto refuse_if = [](bool is_wrong, std::string_view message) {
      if (is_wrong) fail(ErrorKind::invalid_argument, "{}", message);
    };
    refuse_if(port_ > kHighestPort, fmt::format("--port takes a number up to {}.", kHighestPort));
    refuse_if(service_.queue > kLongestQueue, fmt::format("--queue takes a number up to {}.", kLongestQueue));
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
  static ApiKey make_key() {
    const std::string text = make_key_text();
    log_info("This is your API key. Keep it: only its hash is stored, so it is shown just this once.");
    print_result(text + "\n");
    ApiKey key(text);
    key.store(key_file());
    return key;
  }

  ModelArgument model_;
  std::string host_ = "127.0.0.1";
  int port_ = 8080;
  std::optional<std::string> name_;
  std::optional<std::string> api_key_;
  bool new_key_ = false;
  bool no_auth_ = false;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
  std::optional<std::string> certificate_;
  std::optional<std::string> private_key_;
  ServiceOptions service_;
  bool no_prefix_cache_ = false;
  bool allow_control_tokens_ = false;
  ChatFlags chat_;
  EngineFlags engine_;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() {
  return std::make_unique<ServeCommand>();
}

}  // namespace scoria::cli

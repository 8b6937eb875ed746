#include "cli/replay.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <utility>

#include "api/service.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "server/server.hpp"
#include "text/jinja/clock.hpp"

namespace scoria::cli {
namespace {

constexpr std::array<std::optional<bool>, 3> kThinkSettings{std::nullopt, true, false};

ServiceOptions options_of(const Json& engine, const ReplayInput& input) {
  EngineOptions options{.backend = EngineOptions::Backend::cpu,
                        .context = engine.at("context").get<int>(),
                        .chat_template = input.chat_template,
                        .deterministic = true,
                        .constant_time = engine.at("constant_time")};
  if (engine.at("precision") == "exact") options.precision = EngineOptions::Precision::exact;
  if (engine.at("placement") == "vulkan") {
    options.backend = EngineOptions::Backend::vulkan;
    options.tier = engine.at("tier").get<std::string>();
    for (const DeviceInfo& gpu : find_gpus().devices) {
      if (engine.at("device").get<std::string>().starts_with(gpu.name) &&
          (!options.device || engine.at("driver") == gpu.driver)) {
        options.device = gpu.index;
      }
    }
  }
  return {.engine = options, .parallel = 1, .contexts = 1};
}

SamplingOptions sampling_of(const Json& sampling) {
  return {.temperature = sampling.at("temperature").get<float>(),
          .top_k = sampling.at("top_k").get<int>(),
          .top_p = sampling.at("top_p").get<float>(),
          .min_p = sampling.at("min_p").get<float>(),
          .repeat_penalty = sampling.at("repeat_penalty").get<float>(),
          .penalty_length = sampling.at("penalty_length").get<int>(),
          .seed = std::stoull(sampling.at("seed").get<std::string>())};
}

std::tm start_of(const Json& record) {
  std::tm time{};
  std::istringstream(record.at("started").get<std::string>()) >> std::get_time(&time, "%Y-%m-%dT%H:%M:%S");
  timegm(&time);  // fills in the day of the week and of the year
  return time;
}

// The record does not say how its prompt was made from the input, but its hash tells the right way from the others.
class Interpretations {
 public:
  Interpretations(Service& service, const Json& record, const trust::Digest& salt, const ReplayInput& input)
      : service_(service), record_(record), salt_(salt), input_(input) {
    const jinja::StoppedClock clock(start_of(record));
    for (const bool control_tokens : {false, true}) {
      for (const std::optional<bool> think : kThinkSettings) {
        if (tasks_.empty()) attempt([&] { read_as_request({service, "", control_tokens, think}); });
      }
    }
    if (!tasks_.empty()) return;
    for (const RequestText text : {RequestText::plain, RequestText::trusted}) {
      for (const std::optional<bool> think : kThinkSettings) {
        if (tasks_.empty()) attempt([&] { read_as_chat(text, think); });
      }
    }
    attempt([&] { read_as_continuation(service.text().encode_text(input.prompt, service.context())); });
    attempt([&] {
      const Json ids = parse_json(input.prompt, "The prompt");
      read_as_continuation(server::read_tokens({&ids, "prompt"}, service.vocabulary()));
    });
  }

  // They have the record's prompt, and differ in how the reply is read.
  std::vector<Task>& tasks() { return tasks_; }

 private:
  template <typename Read>
  static void attempt(Read read) {
    try {
      read();
    } catch (const std::runtime_error&) {
      return;  // so the input is of another kind
    }
  }

  void keep_if_recorded(Task task) {
    if (record_.at("hashes").at("prompt") != salted_hash(salt_, "prompt", std::as_bytes(std::span(task.prompt))))
      return;
    tasks_.push_back(std::move(task));
  }

  void read_as_request(const server::Offer& offer) {
    if (!record_.contains("request")) return;
    server::RequestBody body(input_.prompt);
    const Json& request = record_.at("request");
    const std::vector<Task> tasks = server::Server::tasks_of(request.at("route").get<std::string>(), body, offer);
    if (const std::size_t reply = request.at("reply"); reply < tasks.size()) keep_if_recorded(tasks[reply]);
  }

  Json conversation() const {
    Json request;
    attempt([&] { request = parse_json(input_.prompt, "The prompt"); });
    if (request.contains("messages")) return request;
    Json messages = Json::array();
    if (input_.system) messages.push_back({{"role", "system"}, {"content", *input_.system}});
    messages.push_back({{"role", "user"}, {"content", input_.prompt}});
    return {{"messages", std::move(messages)}};
  }

  void read_as_chat(RequestText text, std::optional<bool> think) {
    const ChatTemplate& chat_template = service_.text().chat_template();
    const MarkedText prompt = chat_template.render(conversation(), text, think);
    const Task task{.prompt = service_.text().tokenizer().encode(prompt), .options = {.ignore_eos = true}};
    Task separating = task;
    separating.reading.parser = ReplyParser(chat_template.reply_format(), prompt);
    keep_if_recorded(std::move(separating));
    keep_if_recorded(task);
  }

  void read_as_continuation(const std::vector<TokenId>& prompt) {
    for (const TextPosition position : {TextPosition::continuation, TextPosition::start}) {
      keep_if_recorded({.prompt = prompt, .options = {.ignore_eos = true}, .reading = {.position = position}});
    }
  }

  Service& service_;
  const Json& record_;
  const trust::Digest& salt_;
  const ReplayInput& input_;
  std::vector<Task> tasks_;
};

ReplyTrace run_as_recorded(Task task, const Json& record, Service& service) {
  task.options.sampling = sampling_of(record.at("sampling"));
  task.options.max_tokens = record.at("tokens").at("generated").get<int>();
  if (!record.contains("request") && record.at("finish") == "stop") task.options.ignore_eos = false;
  task.reading.lines.lift_time_limit();
  task.reading.gives_tokens = true;

  ReplyTrace trace;
  const std::unique_ptr<Submission> submission = service.submit({std::move(task)});
  for (bool has_ended = false; !has_ended;) {
    for (const auto& [reply, event] : submission->take(std::chrono::seconds(1))) {
      trace.add(event);
      has_ended = std::holds_alternative<ReplySummary>(event);
    }
  }
  return trace;
}

// A reply that has ended early may have had text held back, so only its tokens count.
bool agrees(const Json& hashes, const Json& record) {
  Json recorded = record.at("hashes");
  if (record.at("finish") == "cancelled" || record.at("finish") == "error")
    return hashes["output"] == recorded["output"];
  recorded.erase("prompt");
  recorded.erase("request");
  return hashes == recorded;
}

// Empty if there are none.
std::string differences(const Json& then, const Json& now) {
  std::vector<std::string> found;
  for (const auto& [name, value] : now.items()) {
    const Json recorded = then.value(name, Json());
    if (recorded == value) continue;
    found.push_back(fmt::format("{} was {} and is {}", name, recorded.dump(-1, ' ', true), json_text(value)));
  }
  return fmt::format("{}", fmt::join(found, "; "));
}

}  // namespace

std::string replay(const trust::Record& record, const trust::Digest& salt, const ReplayInput& input) {
  const Json& fields = record.fields;
  if (fields.at("replayable") != true) {
    fail(ErrorKind::unsupported, "Record {} cannot be replayed: only text that was generated with --deterministic can.",
         in_quotes(record.id));
  }
  Service service(input.model, options_of(fields.at("engine"), input));
  if (const std::string root = fields.at("model").at("root"); root != service.root()) {
    fail(ErrorKind::bad_file, "The record is of the model {}, but this one's root is {}. Give the very same files.",
         in_quotes(root), service.root());
  }
  const std::string changes = differences(fields.at("engine"), service.engine());
  if (!changes.empty()) log_warning("The engine is not the record's, so the reply may differ: {}.", changes);

  Interpretations interpretations(service, fields, salt, input);
  if (interpretations.tasks().empty()) {
    fail(ErrorKind::bad_file, "This is not the record's prompt. Give {}, and any --system and --chat-template.",
         fields.contains("request") ? "the request's body" : "its text, or a chat's messages as JSON");
  }
  bool has_same_tokens = false;
  for (Task& task : interpretations.tasks()) {
    const ReplyTrace trace = run_as_recorded(std::move(task), fields, service);
    const Json hashes = trace.hashes(salt);
    if (agrees(hashes, fields)) return trace.text();
    has_same_tokens = hashes["output"] == fields.at("hashes").at("output");
    if (!has_same_tokens) break;
  }
  fail(ErrorKind::bad_file, "The replay does not confirm the record: {}. {}",
       has_same_tokens ? "the tokens are the same, but the text is not" : "the model gives other tokens",
       !changes.empty()             ? "Replay it with the engine, device and driver that made it."
       : fields.contains("request") ? "Unless the request had other fields than those given, the record is false."
                                    : "The record is false, or the device computes wrongly: run `scoria selftest`.");
}

}  // namespace scoria::cli

#include "cli/replay.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iomanip>
#include <sstream>
#include <utility>

#include "api/service.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/prompt_input.hpp"
#include "server/server.hpp"
#include "text/jinja/clock.hpp"

namespace scoria::cli {
namespace {

constexpr std::array<std::optional<bool>, 3> kThinkSettings{std::nullopt, true, false};

// Of the GPUs with the recorded name, one with the recorded driver if there is such.
std::optional<int> find_gpu(const Json& recorded) {
  std::optional<int> found;
  for (const DeviceInfo& gpu : find_gpus().devices) {
    const bool has_name = recorded.at("device").get<std::string>().starts_with(gpu.name);
    if (has_name && (!found || recorded.at("driver") == gpu.driver)) found = gpu.index;
  }
  return found;
}

Placement placement_of(const Json& engine) {
  if (!engine.contains("split")) return {};
  const Json& split = engine.at("split");
  const auto is_cpu = [](const Json& device) { return device.at("driver").get<std::string>().empty(); };
  // Ranks on CPUs compute what one of them would alone.
  if (is_cpu(engine) && std::ranges::all_of(split.at("other_devices"), is_cpu)) return {};
  return {.cuts = split.at("cuts"),
          .host_layers = split.at("cpu_layers"),
          .host_experts = split.at("cpu_experts"),
          .host_embedding = split.at("cpu_embedding")};
}

void set_pruning(EngineOptions& options, const Json& engine, const ReplayInput& input) {
  const bool was_sampled = engine.contains("prune") && engine.at("prune").at("sampled") == true;
  if (was_sampled != input.prune_sample.has_value()) {
    fail(ErrorKind::bad_file, "{}",
         was_sampled ? "The record's model was pruned by a sample text. Give the same file to --prune-sample."
                     : "The record's model was not pruned by a sample text. Leave out --prune-sample.");
  }
  if (engine.contains("prune")) options.prune = engine.at("prune").at("tokens").get<int>();
  options.prune_sample = input.prune_sample;
}

// Nothing that changes the bits is left for the memory plan to choose.
ServiceOptions options_of(const Json& record, const ReplayInput& input) {
  const Json& engine = record.at("engine");
  using CacheType = EngineOptions::CacheType;
  EngineOptions options{.backend = EngineOptions::Backend::cpu,
                        .context = engine.at("context").get<int>(),
                        .chat_template = input.chat_template,
                        .deterministic = true,
                        .constant_time = engine.at("constant_time"),
                        .quant = "none",
                        .deterministic_batch = engine.value("deterministic_batch", 1)};
  set_pruning(options, engine, input);
  if (engine.at("precision") == "exact") {
    options.precision = EngineOptions::Precision::exact;
  } else {
    options.cache_type = engine.at("cache_type") == "q8" ? CacheType::q8 : CacheType::f16;
  }
  const Placement placement = placement_of(engine);
  if (engine.at("placement") == "vulkan") {
    options.backend = EngineOptions::Backend::vulkan;
    options.tier = engine.at("tier").get<std::string>();
    options.device = find_gpu(engine);
    for (std::size_t other = 0; other < placement.cuts.size(); ++other) {
      const std::optional<int> gpu = find_gpu(engine.at("split").at("other_devices").at(other));
      if (gpu && options.device) options.further_devices.push_back(*gpu);
    }
  }
  ServiceOptions service{.engine = options, .parallel = 1, .contexts = 1, .placement = placement};
  if (const Json& model = record.at("model"); model.contains("recipe")) service.recipe = model.at("recipe");
  return service;
}

// What a request has asked for stands, so that a host cannot choose its own seed and still be confirmed.
SamplingOptions sampling_of(const SamplingOptions& asked, const Json& recorded) {
  return {.temperature = asked.temperature.value_or(recorded.at("temperature").get<float>()),
          .top_k = asked.top_k.value_or(recorded.at("top_k").get<int>()),
          .top_p = asked.top_p.value_or(recorded.at("top_p").get<float>()),
          .min_p = asked.min_p.value_or(recorded.at("min_p").get<float>()),
          .repeat_penalty = asked.repeat_penalty.value_or(recorded.at("repeat_penalty").get<float>()),
          .penalty_length = asked.penalty_length.value_or(recorded.at("penalty_length").get<int>()),
          .seed = asked.seed.value_or(std::stoull(recorded.at("seed").get<std::string>()))};
}

// Such a reply may have had text held back, so only its tokens count.
bool has_ended_early(const Json& record) {
  return record.at("finish") == "cancelled" || record.at("finish") == "error";
}

std::tm start_of(const Json& record) {
  std::tm time{};
  std::istringstream(record.at("started").get<std::string>()) >> std::get_time(&time, "%Y-%m-%dT%H:%M:%S");
  using namespace std::chrono;
  const year_month_day date(year(1900 + time.tm_year), month(time.tm_mon + 1), day(time.tm_mday));
  time.tm_wday = static_cast<int>(weekday(date).c_encoding());
  time.tm_yday = static_cast<int>((sys_days(date) - sys_days(date.year() / January / 1)).count());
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
    // Token ids do not tell how the reply was taken apart.
    if (record.at("hashes").contains("reasoning") || record.at("hashes").contains("tool_calls")) return;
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

  ReplyOptions plain_options() const { return {.ignore_eos = record_.at("finish") != "stop"}; }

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
    const Task task{.prompt = service_.text().tokenizer().encode(prompt), .options = plain_options()};
    Task separating = task;
    separating.reading.parser = ReplyParser(chat_template.reply_format(), prompt);
    keep_if_recorded(std::move(separating));
    keep_if_recorded(task);
  }

  void read_as_continuation(const std::vector<TokenId>& prompt) {
    for (const TextPosition position : {TextPosition::continuation, TextPosition::start}) {
      keep_if_recorded({.prompt = prompt, .options = plain_options(), .reading = {.position = position}});
    }
  }

  Service& service_;
  const Json& record_;
  const trust::Digest& salt_;
  const ReplayInput& input_;
  std::vector<Task> tasks_;
};

// `scoria run` takes the marks of a file out of its arguments, and a program that uses the library does not.
std::vector<Task> recorded_tasks(Service& service, const Json& record, const trust::Digest& salt, ReplayInput input) {
  std::vector<Task> tasks = std::move(Interpretations(service, record, salt, input).tasks());
  if (!tasks.empty()) return tasks;
  input.prompt = without_file_marks(input.prompt);
  if (input.system) input.system = without_file_marks(*input.system);
  return std::move(Interpretations(service, record, salt, input).tasks());
}

struct Rerun {
  ReplyTrace trace;
  std::size_t text_before_last_token = 0;  // in bytes
  std::optional<FinishReason> finish;
};

Rerun run_as_recorded(Task task, const Json& record, Service& service) {
  task.options.sampling = sampling_of(task.options.sampling, record.at("sampling"));
  task.options.max_tokens = record.at("tokens").at("generated").get<int>();
  task.reading.lines.lift_time_limit();
  task.reading.gives_tokens = true;

  Rerun rerun;
  const std::unique_ptr<Submission> submission = service.submit({std::move(task)});
  while (!rerun.finish) {
    for (const auto& [reply, event] : submission->take(std::chrono::seconds(1))) {
      if (std::holds_alternative<TokenEvent>(event)) rerun.text_before_last_token = rerun.trace.text().size();
      if (const auto* summary = std::get_if<ReplySummary>(&event)) rerun.finish = summary->reason;
      rerun.trace.add(event);
    }
  }
  return rerun;
}

// The text of a rerun with the record's tokens, if all else is the record's as well.
std::optional<std::string> confirmed_text(const Rerun& rerun, const Json& record, const trust::Digest& salt) {
  const std::string& text = rerun.trace.text();
  if (has_ended_early(record)) return text;
  Json recorded = record.at("hashes");
  recorded.erase("prompt");
  recorded.erase("request");
  Json hashes = rerun.trace.hashes(salt);
  if (hashes == recorded) return text;

  // An editor's time limit cuts the text at a line's end, which may lie within the last token.
  if (record.at("finish") != "length" || !record.contains("request")) return std::nullopt;
  for (std::size_t end = rerun.text_before_last_token; end < text.size(); ++end) {
    if (text[end] != '\n') continue;
    hashes["text"] = salted_hash(salt, "text", text.substr(0, end + 1));
    if (hashes == recorded) return text.substr(0, end + 1);
  }
  return std::nullopt;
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

Replayed replay(const trust::Record& record, const trust::Digest& salt, const ReplayInput& input) {
  const Json& fields = record.fields;
  if (fields.at("replayable") != true) {
    fail(ErrorKind::unsupported, "Record {} cannot be replayed: only text that was generated with --deterministic can.",
         in_quotes(record.id));
  }
  Service service(input.model, options_of(fields, input));
  if (const std::string root = fields.at("model").at("root"); root != service.root()) {
    fail(ErrorKind::bad_file, "The record is of the model {}, but this one's root is {}. Give the very same files.",
         in_quotes(root), service.root());
  }
  if (fields.at("engine").value("prune", Json()) != service.engine().value("prune", Json())) {
    fail(ErrorKind::bad_file,
         "The pruned model keeps other tokens than the record's. Use the same --prune-sample, if it had one, and the "
         "same version of scoria.");
  }
  const std::string changes = differences(fields.at("engine"), service.engine());
  if (!changes.empty()) log_warning("The engine is not the record's, so the reply may differ: {}.", changes);

  std::vector<Task> tasks = recorded_tasks(service, fields, salt, input);
  if (tasks.empty()) {
    fail(ErrorKind::bad_file, "This is not the record's prompt. Give {}, and any --system and --chat-template.",
         fields.contains("request") ? "the request's body" : "its text, or a chat's messages as JSON");
  }
  std::string_view fault = "the tokens are the same, but the text is not";
  for (Task& task : tasks) {
    const Rerun rerun = run_as_recorded(std::move(task), fields, service);
    if (rerun.trace.hashes(salt)["output"] != fields.at("hashes").at("output")) {
      fault = "the model gives other tokens";
      break;
    }
    if (fields.at("finish") == "stop" && rerun.finish != FinishReason::stop) {
      fault = "the model does not stop there";
    } else if (std::optional<std::string> text = confirmed_text(rerun, fields, salt)) {
      return {.text = *std::move(text), .is_text_confirmed = !has_ended_early(fields)};
    }
  }
  fail(ErrorKind::bad_file, "The replay does not confirm the record: {}. {}", fault,
       !changes.empty()             ? "Replay it with the engine, device and driver that made it."
       : fields.contains("request") ? "Unless the request had other fields than those given, the record is false."
                                    : "The record is false, or the device computes wrongly: run `scoria selftest`.");
}

}  // namespace scoria::cli

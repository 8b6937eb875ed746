#include "api/auditor.hpp"

#include <fmt/chrono.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "api/pruning.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "trust/audit_log.hpp"
#include "trust/sandbox.hpp"

namespace scoria {
namespace {

const std::string& run_id() {
  static const std::string kId = trust::make_record_id();
  return kId;
}

std::string utc_time() {
  return fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()));
}

// As chat templates see it, some of which put the date into the prompt.
std::string local_time() {
  return fmt::format("{:%FT%T%Ez}", local_now());
}

// The shortest decimal that gives the float back, where JSON would print the double's digits.
double short_number(float value) {
  return Json::parse(fmt::format("{}", value)).get<double>();
}

// Seeds have more bits than many readers of JSON keep.
Json describe_sampling(const Request& request) {
  const SamplerSettings& settings = request.sampling.settings;
  return {{"temperature", short_number(settings.temperature)},
          {"top_k", settings.top_k},
          {"top_p", short_number(settings.top_p)},
          {"min_p", short_number(settings.min_p)},
          {"repeat_penalty", short_number(settings.repeat_penalty)},
          {"penalty_length", request.sampling.penalty_length},
          {"seed", std::to_string(settings.seed)},
          {"steered", request.host_sampler != nullptr}};
}

Json describe_split(const Runner& runner) {
  const Placement& placement = runner.placement();
  Json others = Json::array();
  for (int site = 1; site < placement.sites(); ++site) {
    const Platform platform = runner.platform(site);
    others.push_back({{"device", platform.device},
                      {"driver", platform.driver},
                      {"tier", platform.tier},
                      {"tuning", platform.tuning}});
  }
  return {{"cuts", placement.cuts},
          {"cpu_layers", placement.host_layers},
          {"cpu_experts", placement.host_experts},
          {"cpu_embedding", placement.host_embedding},
          {"other_devices", std::move(others)}};
}

// A failure to record is a failure to answer.
template <typename Action>
auto refusing_unrecorded(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.kind() == ErrorKind::bad_file ? error.kind() : ErrorKind::io,
         "No answer is given, since it cannot be recorded. {} Or turn the audit log off, with --no-audit.",
         error.what());
  }
}

}  // namespace

Json describe_engine(const Runner& runner, const EngineOptions& options) {
  const Platform platform = runner.platform();
  Json engine{{"version", SCORIA_VERSION},
              {"placement", runner.is_gpu() ? "vulkan" : "cpu"},
              {"device", platform.device},
              {"driver", platform.driver},
              {"tier", platform.tier},
              {"precision", options.precision == EngineOptions::Precision::exact ? "exact" : "fast"},
              {"tuning", platform.tuning},
              {"cache_type", platform.cache_type},
              {"context", runner.model().context()},
              {"deterministic", options.deterministic},
              {"constant_time", options.constant_time}};
  if (options.deterministic_batch > 1) engine["deterministic_batch"] = options.deterministic_batch;
  if (runner.placement().sites() > 1) engine["split"] = describe_split(runner);
  if (const KeptTokens& kept = runner.model().kept_tokens(); kept.is_pruned()) {
    engine["prune"] = {
        {"tokens", kept.ids().size()}, {"sampled", options.prune_sample.has_value()}, {"ids", hash_of(kept)}};
  }
  return engine;
}

struct Auditor::Shared {
  trust::AuditLog log;
  Json model;
  Json engine;
  bool is_deterministic = false;
  std::atomic<std::size_t> open = 0;  // recordings
};

struct Recording::Open {
  std::shared_ptr<Auditor::Shared> shared;
  trust::Digest salt;
  Json fields;
  ReplyTrace trace;
};

Auditor::Auditor(const Provenance& model, const Runner& runner, const EngineOptions& options)
    : shared_(refusing_unrecorded([] { return std::make_shared<Shared>(); })) {
  shared_->model["root"] = trust::to_hex(model.root);
  if (model.source) {
    shared_->model["source_root"] = trust::to_hex(model.source->root);
    shared_->model["recipe"] = model.source->recipe;
  }
  if (model.publisher) shared_->model["publisher"] = *model.publisher;
  shared_->engine = describe_engine(runner, options);
  shared_->is_deterministic = options.deterministic;
}

void Auditor::make_room(std::size_t records) const {
  refusing_unrecorded([&] { shared_->log.make_room(shared_->open + records); });
}

Recording Auditor::begin(const Request& request, const std::string& request_id, std::size_t reply,
                         const std::optional<RequestSource>& source) const {
  std::string id = reply == 0 ? request_id : fmt::format("{}-{}", request_id, reply);
  Recording recording = open(std::move(id), "generation", request.prompt, reply, source);
  Json& fields = recording.open_->fields;
  fields["replayable"] = shared_->is_deterministic;
  fields["sampling"] = describe_sampling(request);
  return recording;
}

// Each input stands behind its length.
Recording Auditor::begin(std::span<const std::vector<TokenId>> embedded,
                         const std::optional<RequestSource>& source) const {
  std::vector<TokenId> joined;
  for (const std::vector<TokenId>& input : embedded) {
    joined.push_back(static_cast<TokenId>(input.size()));
    joined.insert(joined.end(), input.begin(), input.end());
  }
  Recording recording = open(trust::make_record_id(), "embedding", joined, 0, source);
  recording.open_->fields["tokens"]["prompt"] = joined.size() - embedded.size();
  return recording;
}

Recording Auditor::open(std::string id, std::string_view kind, std::span<const TokenId> prompt, std::size_t reply,
                        const std::optional<RequestSource>& source) const {
  const trust::Digest salt = shared_->log.salt(id);
  Json fields{{"run", run_id()},
              {"kind", kind},
              {"started", local_time()},
              {"time", nullptr},
              {"model", shared_->model},
              {"engine", shared_->engine},
              {"sandbox", trust::sandbox_state().json()},
              {"replayable", false},
              {"finish", nullptr},
              {"tokens", {{"prompt", prompt.size()}}},
              {"hashes", {{"prompt", salted_hash(salt, "prompt", std::as_bytes(prompt))}}}};
  if (source) {
    fields["hashes"]["request"] = salted_hash(salt, "request", source->body);
    fields["request"] = {{"route", source->route}, {"reply", reply}};
  }
  return {std::move(id), std::make_unique<Recording::Open>(shared_, salt, std::move(fields))};
}

Recording::Recording(std::string id, std::unique_ptr<Open> open) : id_(std::move(id)), open_(std::move(open)) {
  ++open_->shared->open;
}

Recording::Recording(Recording&&) noexcept = default;

Recording::~Recording() {
  end_early("cancelled");
}

void Recording::observe(ReplyEvent& event) {
  if (!open_) return;
  open_->trace.add(event);
  if (auto* summary = std::get_if<ReplySummary>(&event)) {
    open_->fields["tokens"]["cached"] = summary->cached_tokens;
    summary->record_id = id_;
    summary->receipt = write(name_of(summary->reason), open_->trace.hashes(open_->salt));
  }
}

void Recording::finish(std::span<const Embedding> embeddings) {
  std::vector<float> joined;
  for (const Embedding& embedding : embeddings) joined.insert(joined.end(), embedding.begin(), embedding.end());
  write("stop", {{"output", salted_hash(open_->salt, "output", std::as_bytes(std::span(joined)))}});
}

void Recording::discard() {
  if (open_) --open_->shared->open;
  open_.reset();
}

// Returns the receipt. A record that cannot be written stays open, to be tried once more as a failure.
std::string Recording::write(std::string_view finish, const Json& hashes) {
  Json& fields = open_->fields;
  fields["time"] = utc_time();
  fields["finish"] = finish;
  fields["tokens"]["generated"] = open_->trace.tokens();
  fields["hashes"].update(hashes);
  const trust::Receipt receipt = refusing_unrecorded([&] { return open_->shared->log.append(id_, fields); });
  discard();
  return receipt.text();
}

void Recording::end_early(std::string_view finish) noexcept {
  if (!open_) return;
  try {
    write(finish, open_->trace.hashes(open_->salt));
  } catch (const std::exception&) {
    log_line(LogLevel::warning, "The audit log lacks the record of a reply that has ended early.");
    discard();
  }
}

}  // namespace scoria

#include <algorithm>
#include <scoria/model.hpp>
#include <utility>

#include "api/model_source.hpp"
#include "base/error.hpp"
#include "engine/fixed_sequence.hpp"

namespace scoria::v1 {

class Model::State {
 public:
  State(ModelSource source, const Device& device)
      : generator_(source.load_generator(device, {.context = source.options().context, .logits = Logits::readable})),
        device_(describe_device(generator_.runner(), device)),
        tokens_(static_cast<std::size_t>(context())),
        sequence_(generator_.layout(), 0, tokens_) {
    if (source.is_traced()) source.provenance();
  }

  int length() const { return length_; }
  int context() const { return model().context(); }
  int vocabulary() const { return model().config().vocab_size; }
  const std::string& device() const { return device_; }
  void reset() { length_ = 0; }

  // Not a TokenPass, which starts at position 0, and would give the last row of a prompt a step of its own.
  std::vector<float> forward(std::span<const TokenId> tokens, Rows rows) {
    check(tokens);
    const int begin = std::exchange(length_, 0);  // and so it stays if a step fails
    const int end = begin + static_cast<int>(tokens.size());
    const int first_output = rows == Rows::all ? begin : end - 1;
    std::ranges::copy(tokens, tokens_.begin() + begin);
    if (!generator_.healthy()) generator_.runner().recover();

    const CacheLayout& layout = generator_.layout();
    const int rope_shift = layout.rope_shift(end);
    std::vector<float> logits;
    logits.reserve(static_cast<std::size_t>(end - first_output) * static_cast<std::size_t>(vocabulary()));
    // Under LongRoPE, passing the original context changes the angles of all that is cached.
    for (int position = layout.rope_shift(begin) == rope_shift ? begin : 0; position < end;) {
      const int step_end = std::min({end, position + layout.step_tokens, last_end(position, first_output)});
      Step step{.spans = {sequence_.span(position, step_end)}, .generated = tokens.size() == 1 && position == end - 1};
      step.spans.front().rope_shift = rope_shift;
      for (int at = std::max(position, first_output); at < step_end; ++at)
        step.outputs.push_back({.row = at - position});
      run(step, logits);
      position = step_end;
    }
    length_ = end;
    return logits;
  }

 private:
  const scoria::Model& model() const { return generator_.runner().model(); }

  // How far a step from `position` may go before it has too many outputs.
  static int last_end(int position, int first_output) { return std::max(position, first_output) + kMaxStepOutputs; }

  void check(std::span<const TokenId> tokens) const {
    if (tokens.empty()) fail(ErrorKind::invalid_argument, "forward() got no tokens. Give it one or more.");
    if (std::ssize(tokens) > context() - length_) {
      fail(ErrorKind::context_overflow,
           "{} tokens after {} do not fit a context of {}. Call reset(), or load the model with a longer context.",
           tokens.size(), length_, context());
    }
    for (const TokenId token : tokens) {
      if (token >= 0 && token < vocabulary()) continue;
      fail(ErrorKind::invalid_argument,
           "forward() got token {}, but the ids are 0 to {}. Use the model's own tokenizer.", token, vocabulary() - 1);
    }
  }

  void run(const Step& step, std::vector<float>& logits) {
    Runner& runner = generator_.runner();
    runner.wait(runner.submit(step));
    if (step.outputs.empty()) return;
    const std::vector<float> rows = runner.read_logits();
    logits.insert(logits.end(), rows.begin(), rows.end());
  }

  Generator generator_;
  std::string device_;
  std::vector<TokenId> tokens_;  // a whole context, of which `length_` are the sequence
  FixedSequence sequence_;
  int length_ = 0;
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

Model Model::load(const std::filesystem::path& model, const EngineOptions& options) {
  if (options.audit) fail(ErrorKind::unsupported, "Logits leave no record. Drop `audit`, or use an Engine.");
  if (options.prune || options.prune_sample) {
    fail(ErrorKind::unsupported, "Logits are of the whole vocabulary. Drop `prune`, or use an Engine.");
  }
  ModelSource source(model, options, {.is_traced = options.require_signed});
  return Model(std::make_unique<State>(std::move(source), select_device(options)));
}

std::vector<float> Model::forward(std::span<const TokenId> tokens, Rows rows) {
  return state_->forward(tokens, rows);
}

void Model::reset() {
  state_->reset();
}

int Model::length() const {
  return state_->length();
}

int Model::context() const {
  return state_->context();
}

int Model::vocabulary() const {
  return state_->vocabulary();
}

const std::string& Model::device() const {
  return state_->device();
}

}  // namespace scoria::v1

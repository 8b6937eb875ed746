// A draft is a short request to the small model. Its prefix cache keeps it level with the reply, and it draws with the
// reply's own noise, so that the two agree as often as their distributions allow.
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "engine/drafting/sources.hpp"
#include "engine/drafting/track_record.hpp"

namespace scoria {
namespace {

// On a GPU a small model is bound by the number of its stages, each of which takes about this part of a large one's
// time.
constexpr double kLeastLayerCost = 0.3;

class ModelDrafter final : public Drafter {
 public:
  explicit ModelDrafter(Generator small) : small_(std::move(small)), is_on_gpu_(small_.runner().is_gpu()) {}

  Prospect prospect(const Sequence& sequence) override {
    Prospect prospect = records_.prospect(sequence);
    prospect.tokens = std::clamp(small_.layout().context - sequence.known, 0, prospect.tokens);
    return prospect;
  }

  double guess_cost(const Runner& model, int replies) const override {
    if (replies > small_.slots()) return std::numeric_limits<double>::infinity();
    const Runner& small = small_.runner();
    const double by_bytes = static_cast<double>(small.weight_bytes()) / static_cast<double>(model.weight_bytes());
    const double by_layers = kLeastLayerCost * small.model().config().layers / model.model().config().layers;
    return std::max(by_bytes, is_on_gpu_ ? by_layers : 0) * small.relative_cost(replies);
  }

  void draft(Runner& model, const Step& /*step*/, std::span<const Share> shares) override {
    if (!small_.idle()) small_.reset();  // the last draft has failed
    open_.clear();
    for (const Share& share : shares) {
      if (share.drafted > 0) open_.emplace_back(small_.start(request_for(share, model.model())), share.draft());
    }
    while (!small_.idle()) {
      for (const Update& update : small_.advance()) {
        std::span<TokenId>& left = std::ranges::find(open_, update.request, &Open::first)->second;
        const TokenId row = model.model().kept_tokens().row_of(update.token).value_or(0);
        left.front() = row >= 0 && row < model.model().config().vocab_size ? row : 0;
        left = left.subspan(1);
      }
    }
  }

  bool is_stale() const override { return small_.is_stale(); }

 private:
  using Open = std::pair<RequestId, std::span<TokenId>>;  // with the guesses that are still to come

  // Models with one tokenizer may pad their vocabularies differently.
  Request request_for(const Share& share, const Model& model) const {
    const Request& reply = share.sequence->job.request;
    Request request{.sampling = reply.sampling, .max_tokens = share.drafted, .cache_salt = reply.cache_salt};
    for (const TokenId row : share.sequence->slice(0, share.sequence->known)) {
      const TokenId id = model.kept_tokens().id_of(row);
      request.prompt.push_back(id < small_.runner().model().config().vocab_size ? id : 0);
    }
    return request;
  }

  Generator small_;
  bool is_on_gpu_;
  RecordsOfDrafts records_;
  std::vector<Open> open_;
};

}  // namespace

std::unique_ptr<Drafter> make_model_drafter(Generator small) {
  return std::make_unique<ModelDrafter>(std::move(small));
}

}  // namespace scoria

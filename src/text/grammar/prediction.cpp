#include "text/grammar/prediction.hpp"

#include <optional>
#include <unordered_map>
#include <utility>

namespace scoria::grammar {
namespace {

// While more callers may still join a list, a frame's `callers` is this plus the index of a Call.
constexpr std::uint32_t kFirstCall = 1U << 31U;

bool is_call(std::uint32_t callers) {
  return callers >= kFirstCall && callers != Frame::kOutside;
}

class Predictor {
 public:
  Predictor(const RuleTable& rules, Stacks& stacks, KeyLog& keys) : rules_(rules), stacks_(stacks), keys_(keys) {}

  Prediction run(std::span<const Frame> from) {
    for (const Frame& frame : from) reach(frame);
    for (std::uint32_t next = 0; next < reached_.size(); ++next) {
      const Frame frame = reached_[next].front();
      if (frame.rule == Frame::kReturn) {
        resume(frame.callers);
      } else {
        std::visit([&](const auto& node) { go_on(node, frame); }, rules_[frame.rule]);
      }
    }
    for (Frame& frame : result_.frames) frame.callers = stored(frame.callers);
    return std::move(result_);
  }

 private:
  struct Call {
    Frames callers;
    std::optional<std::uint32_t> stored;
  };

  void reach(const Frame& frame) { reached_.add({&frame, 1}); }
  void finish(const Frame& frame) { reach(Frame::returning_to(frame.callers)); }

  void resume(std::uint32_t callers) {
    if (callers == Frame::kOutside) {
      result_.may_end = true;
    } else if (!is_call(callers)) {  // call() has seen to the rules that end where they begin
      for (const Frame& caller : stacks_[callers]) reach(caller);
    }
  }

  void call(Rule rule, const Frame& then) {
    const auto [entry, is_new] = call_of_rule_.try_emplace(rule, static_cast<std::uint32_t>(calls_.size()));
    if (is_new) {
      calls_.emplace_back();
      reach({.rule = rule, .callers = kFirstCall + entry->second});
    }
    calls_[entry->second].callers.push_back(then);
    if (rules_.may_be_empty(rule)) reach(then);
  }

  void go_on(const Literal& literal, const Frame& frame) {
    if (!literal.bytes.empty()) result_.frames.push_back(frame);
  }

  void go_on(const Text& text, Frame frame) {
    frame.place = text.start();
    result_.frames.push_back(frame);
  }

  void go_on(const Choice& choice, const Frame& frame) {
    for (const Rule option : choice.options) call(option, Frame::returning_to(frame.callers));
  }

  void go_on(const Sequence& sequence, Frame frame) {
    if (sequence.parts.empty()) return;
    const Rule part = sequence.parts[frame.step++];
    call(part, frame.step == sequence.parts.size() ? Frame::returning_to(frame.callers) : frame);
  }

  void go_on(const Repeat& repeat, Frame frame) {
    if (frame.step >= repeat.times.min) finish(frame);
    if (frame.step == repeat.times.max) return;
    if (frame.step < repeat.times.min || repeat.times.max != kUnbounded) ++frame.step;
    call(repeat.item, frame);
  }

  void go_on(const Members& members, const Frame& frame) {
    const auto at = [&](std::uint32_t step, KeyLog::List keys) {
      return Frame{.rule = frame.rule, .callers = frame.callers, .step = step, .keys = keys};
    };
    if (frame.step >= kAfterListed) {
      return reach(at(kBetweenMembers, keys_.with_listed(frame.keys, frame.step - kAfterListed)));
    }
    if (frame.step == kInKey) {
      return call(members.unlisted->after_key, at(kBetweenMembers, keys_.with_unlisted(frame.keys, frame.key)));
    }

    const Openings next = openings(members, frame.keys);
    if (frame.step == kBetweenMembers && next.may_end) finish(frame);
    if (frame.step == kBetweenMembers && frame.keys != KeyLog::kEmpty) {
      if (next.unlisted || !next.listed.empty()) call(members.separator, at(kAfterSeparator, frame.keys));
      return;
    }
    for (const std::uint32_t index : next.listed)
      call(members.listed[index].rule, at(kAfterListed + index, frame.keys));
    if (!next.unlisted) return;
    keys_.keep_listed(members);
    Frame key = at(keys_.has_unlisted(frame.keys, KeyLog::kForgotten) ? kInDoubtfulKey : kInKey, frame.keys);
    key.place = members.unlisted->key.start();
    result_.frames.push_back(key);
  }

  struct Openings {
    std::vector<std::uint32_t> listed;
    bool unlisted = false;
    bool may_end = false;
  };

  Openings openings(const Members& members, KeyLog::List keys) const {
    const KeyLog::Summary written = keys_.summary(keys, members);
    Openings next;
    std::size_t owed = 0;
    for (std::uint32_t i = 0; i < members.listed.size(); ++i) {
      if (members.listed[i].required && !written.has_listed[i] && owed++ == 0) next.listed.push_back(i);
    }
    next.may_end = owed == 0 && written.size >= members.count.min;
    if (written.size + owed >= members.count.max) return next;
    for (std::uint32_t i = 0; i < members.listed.size(); ++i) {
      const Members::Listed& member = members.listed[i];
      if (!member.required && !written.has_listed[i] && rules_.can_match(member.rule)) next.listed.push_back(i);
    }
    next.unlisted = owed == 0 && members.unlisted;
    return next;
  }

  // Puts a call's list in the stacks, after those that it refers to. A chain of them may be too long for recursion.
  std::uint32_t stored(std::uint32_t callers) {
    if (!is_call(callers)) return callers;
    for (unstored_.push_back(callers); !unstored_.empty();) {
      Call& call = calls_[unstored_.back() - kFirstCall];
      const std::size_t depth = unstored_.size();
      for (Frame& caller : call.callers) {
        if (!is_call(caller.callers)) continue;
        if (const std::optional<std::uint32_t> known = calls_[caller.callers - kFirstCall].stored) {
          caller.callers = *known;
        } else {
          unstored_.push_back(caller.callers);
        }
      }
      if (unstored_.size() > depth) continue;
      if (!call.stored) call.stored = store(std::move(call.callers));
      unstored_.pop_back();
    }
    return *calls_[callers - kFirstCall].stored;
  }

  std::uint32_t store(Frames callers) {
    normalize(callers);
    const bool only_returns = callers.size() == 1 && callers.front().rule == Frame::kReturn;
    return only_returns ? callers.front().callers : stacks_.add(callers);
  }

  const RuleTable& rules_;
  Stacks& stacks_;
  KeyLog& keys_;
  Interner<Frame> reached_;
  std::unordered_map<Rule, std::uint32_t> call_of_rule_;
  std::vector<Call> calls_;
  std::vector<std::uint32_t> unstored_;
  Prediction result_;
};

}  // namespace

Prediction predict(std::span<const Frame> from, const RuleTable& rules, Stacks& stacks, KeyLog& keys) {
  return Predictor(rules, stacks, keys).run(from);
}

}  // namespace scoria::grammar

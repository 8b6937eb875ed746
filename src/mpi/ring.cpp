// A thread of the ring's own makes all calls of MPI. It sleeps between them, where MPI's waits would spin, and it shows
// the next rank that this one lives, however long a step takes: a launcher notices a crash, but not a pulled cable.
#include "mpi/ring.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "mpi/library.hpp"

namespace scoria::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kBeatPeriod = 1s;
constexpr auto kLongestSilence = 5s;
constexpr auto kTimeToFailRequests = 1s;
constexpr auto kBusyPause = 50us;  // between looks, until kBusyTime after the latest message
constexpr auto kIdlePause = 2ms;
constexpr auto kBusyTime = 2s;

// Messages travel in pieces, so that a long one on a slow link is a sign of life too.
constexpr std::size_t kPieceBytes = 1 << 20;

// The first byte of a piece.
enum class Kind : std::uint8_t {
  beat,
  part,
  last_part,
  lost,  // with the number of a rank
  goodbye,
};

Bytes make_piece(Kind kind, std::span<const std::byte> content = {}) {
  Bytes piece(1 + content.size(), static_cast<std::byte>(kind));
  std::ranges::copy(content, piece.begin() + 1);
  return piece;
}

class MpiRing final : public Ring {
 public:
  // MPI connects two ranks at their first message, and may do more at the first long one.
  MpiRing() {
    const Bytes longest = make_piece(Kind::beat, Bytes(kPieceBytes));
    Library::Handle sending = library_.start_sending(longest, next());
    Library::Handle receiving = library_.start_receiving(arriving_, previous());
    while (!library_.is_sent(sending)) std::this_thread::sleep_for(kBusyPause);
    while (!library_.received(receiving)) std::this_thread::sleep_for(kBusyPause);
  }

  MpiRing(const MpiRing&) = delete;
  MpiRing& operator=(const MpiRing&) = delete;
  ~MpiRing() override {
    post(make_piece(Kind::goodbye));
    thread_.join();
  }

  int rank() const override { return library_.rank(); }
  int size() const override { return library_.size(); }

  void send(Bytes message) override {
    std::span<const std::byte> rest(message);
    for (; rest.size() > kPieceBytes; rest = rest.subspan(kPieceBytes)) {
      post(make_piece(Kind::part, rest.first(kPieceBytes)));
    }
    post(make_piece(Kind::last_part, rest));
  }

  std::optional<Bytes> receive() override {
    start();
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [&] { return !inbox_.empty() || lost_ || previous_has_left_; });
    if (lost_) fail(ErrorKind::device, "{}", describe_loss(*lost_));
    if (inbox_.empty()) return std::nullopt;
    Bytes message = std::move(inbox_.front());
    inbox_.pop_front();
    return message;
  }

 private:
  int next() const { return (rank() + 1) % size(); }
  int previous() const { return (rank() + size() - 1) % size(); }

  static std::string describe_loss(int rank) {
    return fmt::format(
        "Rank {} has not been heard for {} seconds. Check its machine and the network, and start the job again.", rank,
        kLongestSilence.count());
  }

  void start() {
    if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  }

  void post(Bytes piece) {
    start();
    {
      const std::scoped_lock lock(mutex_);
      outbox_.push_back(std::move(piece));
    }
    has_work_.notify_one();
  }

  // The thread

  void serve() {
    Library::Handle receiving = library_.start_receiving(arriving_, previous());
    std::unique_lock lock(mutex_);
    while (!has_left_ || !previous_has_left_ || sending_ || lost_) {
      bool has_moved = keep_sending();
      if (const auto bytes = previous_has_left_ ? std::nullopt : library_.received(receiving)) {
        take(std::span(arriving_).first(*bytes));
        if (!previous_has_left_) receiving = library_.start_receiving(arriving_, previous());
        has_moved = true;
      }
      watch();
      if (!has_moved) has_work_.wait_for(lock, Clock::now() < busy_until_ ? kBusyPause : kIdlePause);
    }
  }

  bool keep_sending() {
    if (sending_ && !library_.is_sent(*sending_)) return false;
    sending_.reset();
    const Clock::time_point now = Clock::now();
    if (has_left_ || (outbox_.empty() && now < beat_due_)) return false;
    if (outbox_.empty()) {
      leaving_ = make_piece(Kind::beat);
    } else {
      leaving_ = std::move(outbox_.front());
      outbox_.pop_front();
      busy_until_ = now + kBusyTime;
    }
    beat_due_ = now + kBeatPeriod;
    has_left_ = static_cast<Kind>(leaving_.front()) == Kind::goodbye;
    sending_ = library_.start_sending(leaving_, next());
    return true;
  }

  void take(std::span<const std::byte> piece) {
    heard_ = Clock::now();
    const auto kind = static_cast<Kind>(piece.front());
    const std::span<const std::byte> content = piece.subspan(1);
    if (kind == Kind::beat) return;
    busy_until_ = Clock::now() + kBusyTime;
    if (kind == Kind::part || kind == Kind::last_part) message_.insert(message_.end(), content.begin(), content.end());
    if (kind == Kind::last_part) inbox_.push_back(std::exchange(message_, {}));
    if (kind == Kind::lost) lose(load_bytes<int>(content.data()));
    if (kind == Kind::goodbye) previous_has_left_ = true;
    has_news_.notify_one();
  }

  // Silence counts from the first beat: until then a rank may be downloading the model.
  void watch() {
    const Clock::time_point now = Clock::now();
    if (heard_ && !previous_has_left_ && now > *heard_ + kLongestSilence) lose(previous());
    if (!lost_ || now < end_at_) return;
    log_warning("{} Rank {} ends.", describe_loss(*lost_), rank());
    std::_Exit(EXIT_FAILURE);  // MPI cannot be closed without the lost rank
  }

  void lose(int rank) {
    if (lost_) return;
    lost_ = rank;
    end_at_ = Clock::now() + kTimeToFailRequests;
    outbox_.push_front(make_piece(Kind::lost, std::as_bytes(std::span(&rank, 1))));
    has_news_.notify_one();
  }

  Library library_;
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_news_;
  std::deque<Bytes> outbox_;  // of pieces
  std::deque<Bytes> inbox_;   // of messages
  std::optional<int> lost_;
  bool previous_has_left_ = false;

  // The thread's alone.
  Bytes arriving_ = Bytes(1 + kPieceBytes);
  Bytes message_;  // its parts so far
  Bytes leaving_;
  std::optional<Library::Handle> sending_;
  bool has_left_ = false;
  std::optional<Clock::time_point> heard_;
  Clock::time_point beat_due_;
  Clock::time_point busy_until_;
  Clock::time_point end_at_;
};

}  // namespace

std::unique_ptr<Ring> join_ring() {
  return std::make_unique<MpiRing>();
}

}  // namespace scoria::mpi

#include "hub/download.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <fstream>
#include <future>

#include "base/cache_path.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "formats/file_limits.hpp"
#include "hub/file.hpp"
#include "hub/names.hpp"
#include "hub/partial.hpp"
#include "hub/retry.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kReportInterval = 100ms;
constexpr auto kSaveInterval = 1s;
constexpr std::uint64_t kMaxFileBytes = 10'000'000'000'000;  // so that the list of its pieces is short

// These end a transfer from within.
struct Stopped : std::exception {};
struct RangeIgnored : std::exception {};

class Download {
 public:
  Download(const Remote& remote, const RemoteFile& file, const fs::path& blob, const ProgressCallback& on_progress)
      : remote_(remote), file_(file), blob_(blob), on_progress_(on_progress), partial_(blob, file.size) {}

  void run() {
    const bool resumed = partial_.done() > 0;
    check_room();
    if (fill_and_publish()) return;
    // The fault may lie in the part that was there before.
    if (resumed && fill_and_publish()) return;
    fail_as_damaged();
  }

 private:
  void check_room() const {
    const std::uint64_t needed = file_.size - partial_.done();
    const fs::space_info space = fs::space(partial_.path());
    if (space.capacity > 0 && needed > space.available) {  // some network file systems report no size
      fail(ErrorKind::io,
           "{} needs {}, but {} has {} free. Make room, or set HF_HUB_CACHE to a folder on another disk.",
           in_quotes(file_.path), human_size(needed), in_quotes(partial_.path().parent_path().string()),
           human_size(space.available));
    }
  }

  bool fill_and_publish() {
    try {
      fill();
    } catch (const RangeIgnored&) {
      partial_.make_one_piece();
      fill();
    }
    const bool is_whole = has_hash(partial_.path(), file_);
    // Where there are no locks, another run may have published the very file that this one has open.
    if (fs::exists(blob_)) {
      partial_.remove();
      return true;
    }
    is_whole ? partial_.publish() : partial_.clear();
    return is_whole;
  }

  // The first failure stops all connections.
  void fill() {
    std::stop_source stop;
    std::atomic<std::size_t> next_piece = 0;
    std::exception_ptr failure;
    const auto guarded = [&](const auto& work) {
      try {
        work();
      } catch (...) {
        if (stop.request_stop()) failure = std::current_exception();
      }
    };
    const auto take_pieces = [&] {
      HttpClient http;
      for (std::size_t piece = next_piece++; piece < partial_.pieces(); piece = next_piece++) {
        fill_piece(http, piece, stop.get_token());
      }
    };

    partial_.save();
    std::vector<std::future<void>> connections;
    guarded([&] {
      report();
      while (connections.size() < std::min<std::size_t>(kConnections, partial_.pieces())) {
        connections.push_back(std::async(std::launch::async, [&] { guarded(take_pieces); }));
      }
      watch(connections);
    });
    connections.clear();  // which waits for each
    if (has_excess_) fail_as_damaged();
    partial_.save();
    if (failure) std::rethrow_exception(failure);
    report();
  }

  void watch(const std::vector<std::future<void>>& connections) const {
    auto saved = std::chrono::steady_clock::now();
    for (const std::future<void>& connection : connections) {
      while (connection.wait_for(kReportInterval) == std::future_status::timeout) {
        if (partial_.done() < file_.size) report();
        if (const auto now = std::chrono::steady_clock::now(); now - saved >= kSaveInterval) {
          partial_.save();
          saved = now;
        }
      }
    }
  }

  void fill_piece(HttpClient& http, std::size_t piece, const std::stop_token& stop) {
    for (Retries retries; partial_.filled_to(piece) < partial_.end_of(piece);) {
      if (stop.stop_requested()) throw Stopped();
      const std::uint64_t before = partial_.filled_to(piece);
      try {
        request_the_rest(http, piece, stop);
      } catch (const TransientError& error) {
        retries.pause_after(error, partial_.filled_to(piece) > before, stop);
      }
    }
  }

  void request_the_rest(HttpClient& http, std::size_t piece, const std::stop_token& stop) {
    const std::uint64_t start = partial_.filled_to(piece);
    const std::uint64_t end = partial_.end_of(piece);
    remote_.read(http, file_, start, end, [&](std::uint64_t position, std::string_view bytes) {
      if (position + bytes.size() > file_.size) has_excess_ = true;
      if (has_excess_ || stop.stop_requested()) throw Stopped();
      if (partial_.pieces() > 1 && (position < start || position + bytes.size() > end)) throw RangeIgnored();
      partial_.write(piece, position, bytes);
    });
    if (partial_.filled_to(piece) < end) {
      throw TransientError(fmt::format("The server sent only {} of the {} bytes of {}. Try again later.",
                                       partial_.done(), file_.size, in_quotes(file_.path)));
    }
  }

  void report() const {
    if (on_progress_) on_progress_({.file = file_.path, .done = partial_.done(), .total = file_.size});
  }

  [[noreturn]] void fail_as_damaged() const {
    partial_.remove();
    fail(ErrorKind::bad_file,
         "{} arrived damaged: its size or hash is not the published one. Try again; if it recurs, a mirror or proxy is "
         "changing it.",
         in_quotes(file_.path));
  }

  const Remote& remote_;
  const RemoteFile& file_;
  fs::path blob_;
  const ProgressCallback& on_progress_;
  Partial partial_;
  std::atomic<bool> has_excess_ = false;  // the server has sent more than the file's size
};

}  // namespace

bool has_hash(const fs::path& path, const RemoteFile& file) {
  const bool from_git = is_sha1(file.hash);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestInit_ex(context.get(), from_git ? EVP_sha1() : EVP_sha256(), nullptr) != 1) {
    fail(ErrorKind::io, "OpenSSL cannot compute the hash of {}. Check its configuration.", in_quotes(file.path));
  }
  if (from_git) {
    const std::string header = fmt::format("blob {}{}", file.size, '\0');
    EVP_DigestUpdate(context.get(), header.data(), header.size());
  }
  std::ifstream stream(path, std::ios::binary);
  std::vector<char> piece(1 << 20);
  while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    EVP_DigestUpdate(context.get(), piece.data(), stream.gcount());
  }
  std::vector<unsigned char> digest(EVP_MD_CTX_get_size(context.get()));
  EVP_DigestFinal_ex(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, "")) == file.hash;
}

void download(const Remote& remote, const RemoteFile& file, const Cache& cache, const ProgressCallback& on_progress) {
  const fs::path blob = cache.blob(file.hash);
  clear_way_for(fs::file_type::regular, blob);
  if (fs::exists(blob)) return;
  check_limit(in_quotes(file.path), file.size, kMaxFileBytes, "bytes on the hub");
  WritableFile lock(cache.lock_file(file.hash));
  lock.lock(in_quotes(file.path));
  if (!fs::exists(blob)) Download(remote, file, blob, on_progress).run();
}

}  // namespace scoria::hub

#include "hub/download.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <fstream>
#include <thread>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "hub/file.hpp"
#include "hub/names.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kFruitlessTries = 4;  // in a row; a try that gets further than any before it is free
constexpr auto kFirstPause = 250ms;
constexpr auto kLongestPause = 60s;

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

class Download {
 public:
  Download(Remote& remote, const RemoteFile& file, const fs::path& blob, const ProgressCallback& on_progress)
      : remote_(remote), file_(file), blob_(blob), on_progress_(on_progress), partial_(fs::path(blob) += ".scoria") {}

  void run() {
    if (partial_.size() > file_.size) partial_.clear();
    const bool resumed = partial_.size() > 0;
    check_room();
    if (fill_and_check()) return partial_.publish_as(blob_);
    // The fault may lie in the part that was there before.
    if (resumed && fill_and_check()) return partial_.publish_as(blob_);
    fail_as_damaged();
  }

 private:
  void check_room() const {
    const std::uint64_t needed = file_.size - partial_.size();
    const fs::space_info space = fs::space(partial_.path());
    if (space.capacity > 0 && needed > space.available) {  // some network file systems report no size
      fail(ErrorKind::io,
           "{} needs {}, but {} has {} free. Make room, or set HF_HUB_CACHE to a folder on another disk.",
           in_quotes(file_.path), human_size(needed), in_quotes(blob_.parent_path().string()),
           human_size(space.available));
    }
  }

  bool fill_and_check() {
    fill();
    if (has_hash(partial_.path(), file_)) return true;
    partial_.clear();
    return false;
  }

  void fill() {
    for (int fruitless = 0; partial_.size() < file_.size;) {
      const std::uint64_t before = partial_.size();
      try {
        request_the_rest(before);
      } catch (const TransientError& error) {
        fruitless = partial_.size() > before ? 0 : fruitless + 1;
        if (fruitless == kFruitlessTries || error.wait() > kLongestPause) throw;
        if (error.wait() > 0s) log_info("The server is limiting requests: waiting {} s.", error.wait().count());
        const auto pause = fruitless == 0 ? 0ms : kFirstPause * (1 << (fruitless - 1));
        std::this_thread::sleep_for(std::max<std::chrono::milliseconds>(pause, error.wait()));
      }
    }
  }

  void request_the_rest(std::uint64_t offset) {
    report(offset);
    remote_.read(file_, offset, [&](std::uint64_t position, std::string_view bytes) {
      if (position + bytes.size() > file_.size) fail_as_damaged();
      partial_.write(position, bytes);
      report(position + bytes.size());
    });
    if (partial_.size() < file_.size) {
      throw TransientError(fmt::format("The server sent only {} of the {} bytes of {}. Try again later.",
                                       partial_.size(), file_.size, in_quotes(file_.path)));
    }
  }

  void report(std::uint64_t done) const {
    if (on_progress_) on_progress_({.file = file_.path, .done = done, .total = file_.size});
  }

  [[noreturn]] void fail_as_damaged() const {
    fs::remove(partial_.path());
    fail(ErrorKind::bad_file,
         "{} arrived damaged: its size or hash is not the published one. Try again; if it recurs, a mirror or proxy is "
         "changing it.",
         in_quotes(file_.path));
  }

  Remote& remote_;
  const RemoteFile& file_;
  const fs::path& blob_;
  const ProgressCallback& on_progress_;
  WritableFile partial_;
};

}  // namespace

void download(Remote& remote, const RemoteFile& file, const Cache& cache, const ProgressCallback& on_progress) {
  const fs::path blob = cache.blob(file.hash);
  if (fs::exists(blob)) return;
  WritableFile lock(cache.lock_file(file.hash));
  lock.lock(in_quotes(file.path));
  if (!fs::exists(blob)) Download(remote, file, blob, on_progress).run();
}

}  // namespace scoria::hub

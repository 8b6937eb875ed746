#include <gtest/gtest.h>

#include <future>
#include <set>

#include "base/file.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"
#include "trust/device_key.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

TEST(Signature, HoldsOnlyForItsMessageAndKey) {
  for (const Scheme scheme : kSchemes) {
    SCOPED_TRACE(name_of(scheme));
    const SigningKey key(scheme, Digest{});
    const Bytes signature = key.sign("message");
    EXPECT_TRUE(verifies(scheme, key.public_key(), "message", signature));
    EXPECT_FALSE(verifies(scheme, key.public_key(), "massage", signature));
    EXPECT_FALSE(verifies(scheme, SigningKey(scheme, random_secret()).public_key(), "message", signature));
    EXPECT_FALSE(verifies(scheme, key.public_key(), "message", std::span(signature).subspan(1)));
    EXPECT_FALSE(verifies(scheme, key.public_key(), "message", {}));
    EXPECT_FALSE(verifies(scheme, {}, "message", signature));
  }
}

TEST(DeviceKey, IsOneKeyForAllWhoStartTogetherAndPrivate) {
  const test::TemporaryFolder folder;
  const fs::path file = folder.path() / "new folder" / "key.json";
  std::vector<std::future<Digest>> starts(8);
  for (auto& start : starts) {
    start = std::async(std::launch::async, [&] { return DeviceKey::load_or_make(file).derive("test"); });
  }
  std::set<Digest> secrets;
  for (auto& start : starts) secrets.insert(start.get());
  EXPECT_EQ(secrets, std::set{DeviceKey::load_or_make(file).derive("test")});
  EXPECT_FALSE(is_open_to_others(file));
  if (kIsWindows) return;
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(DeviceKey, IsNeverReplacedWhenItCannotBeRead) {
  const test::TemporaryFolder folder;
  const auto load = [&](std::string_view text) { DeviceKey::load_or_make(folder.write("key.json", text)); };
  EXPECT_TRUE(test::fails_with(ErrorKind::bad_file, {"damaged"}, [&] { load(R"({"version": 1, "secret": "00"})"); }));
  EXPECT_TRUE(test::fails_with(ErrorKind::unsupported, {"later scoria"}, [&] { load(R"({"version": 2})"); }));
  if (!test::kHasLinks) return;
  const fs::path link = folder.path() / "link.json";
  fs::create_symlink(folder.path() / "unmounted" / "key.json", link);
  EXPECT_TRUE(test::fails_with(ErrorKind::io, {"leads nowhere"}, [&] { DeviceKey::load_or_make(link); }));
}

}  // namespace
}  // namespace scoria::trust

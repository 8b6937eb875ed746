#include "trust/manifest.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/system.hpp"
#include "formats/sample_files.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "trust/publishers.hpp"

namespace scoria::test {
namespace {

class SignedModel : public testing::Test {
 protected:
  SignedModel() { test::set_scoria_home(folder_.path()); }
  ~SignedModel() override { test::set_scoria_home(users_home_); }

  ModelFiles write_model(float first) const {
    return ModelFiles(folder_.write("m.gguf", gguf_bytes(llama_metadata(), {{"norm", {{4}, first}}})));
  }

  static std::string publisher_of(const ModelFiles& files) {
    return trust::require_trusted_publisher(files, trust::model_root(files));
  }

  std::string users_home_ = environment_variable("SCORIA_HOME").value_or("");
  TemporaryFolder folder_;
};

TEST_F(SignedModel, IsRequiredToHaveAManifestATrustedKeyAndItsRoot) {
  const ModelFiles files = write_model(1);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"not signed", "m.gguf.manifest.json"}, [&] { publisher_of(files); }));

  const auto key = trust::DeviceKey::load_or_make();
  trust::sign_model(files, "claimed", key, trust::default_manifest_file(files));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"not trusted"}, [&] { publisher_of(files); }));

  trust::TrustedPublishers().add({"local", trust::public_key_of(key)});
  EXPECT_EQ(publisher_of(files), "local");
  std::filesystem::rename(folder_.path() / "m.gguf", folder_.path() / "old");  // Windows removes no mapped file
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"changed tensor \"norm\""}, [&] { publisher_of(write_model(2)); }));
}

}  // namespace
}  // namespace scoria::test

#include "trust/identity.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <future>
#include <set>

#include "base/error.hpp"
#include "base/text_file.hpp"
#include "formats/folder_layout.hpp"
#include "formats/sample_files.hpp"
#include "support/system.hpp"

namespace scoria::test {
namespace {

namespace fs = std::filesystem;
using trust::Digest;
using trust::model_root;

class Identity : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view bytes) {
    fs::create_directories((folder_.path() / name).parent_path());
    folder_.write(name, bytes);
    written_.insert(name);
  }

  void write_checkpoint() {
    for (const std::string_view name : kTextFiles) write(std::string(name), R"({"a": 1})");
    write("modules.json", R"([{"type": "sentence_transformers.models.Pooling", "path": "pool"}])");
    write("pool/config.json", R"({"pooling_mode": "cls"})");
    write("model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})");
    write("1.safetensors", safetensors_bytes({{"a", {{2, 3}, 1}}}));
    write("2.safetensors", safetensors_bytes({{"b", {{4}, 7}}}) + "after the last tensor");
  }

  // In every file that was written.
  void expect_each_flip_to_show(const fs::path& model) const {
    std::set<Digest> roots{model_root(ModelFiles(model))};
    for (const std::string& name : written_) {
      const std::string bytes = read_undecoded_text_file(folder_.path() / name);
      std::fstream file(folder_.path() / name, std::ios::in | std::ios::out | std::ios::binary);
      const auto put = [&](std::size_t at, int byte) {
        file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte)).flush();
      };
      const std::size_t roots_before = roots.size();
      for (std::size_t at = 0; at < bytes.size(); ++at) {
        for (const int bits : {0x01, 0xFF}) {
          put(at, bytes[at] ^ bits);
          try {
            EXPECT_TRUE(roots.insert(model_root(ModelFiles(model), 1)).second) << name << " at " << at;
          } catch (const Error& error) {
            EXPECT_NE(error.kind(), ErrorKind::io) << error.what();
          }
        }
        put(at, bytes[at]);
      }
      EXPECT_GT(roots.size(), roots_before) << "no flip of " << name << " left it valid";
    }
  }

  TemporaryFolder folder_;
  std::set<std::string> written_;
};

TEST_F(Identity, EveryByteOfAGgufCounts) {
  write("m.gguf", gguf_bytes(llama_metadata(), llama_gguf_tensors()) + "after the last tensor");
  expect_each_flip_to_show(folder_.path() / "m.gguf");
}

TEST_F(Identity, EveryByteOfEveryPartCounts) {
  const SampleTensors parts[] = {{}, {{"a", {{3}, 1}}}, {}};
  for (int index = 0; index < 3; ++index) {
    const Json metadata{{"split.no", index}, {"split.count", 3}, {"split.tensors.count", 1}};
    write(fmt::format("m-{:05}-of-00003.gguf", index + 1), gguf_bytes(metadata, parts[index]));
  }
  expect_each_flip_to_show(folder_.path() / "m-00002-of-00003.gguf");
}

TEST_F(Identity, EveryByteOfAFolderCounts) {
  write_checkpoint();
  expect_each_flip_to_show(folder_.path());
}

TEST_F(Identity, AFileOutsideTheRootCannotBeRead) {
  write_checkpoint();
  write("vocab.json", "{}");
  write("other/config.json", "{}");
  const ModelFiles files(folder_.path());
  EXPECT_TRUE(files.read_json("pool/config.json"));
  EXPECT_THROW(files.read_text("vocab.json"), std::logic_error);
  EXPECT_THROW(files.read_text("other/config.json"), std::logic_error);
}

TEST_F(Identity, TheRootIsOfWhatTheLoaderSawWhateverBecomesOfTheFiles) {
  write_checkpoint();
  fs::remove(folder_.path() / "chat_template.jinja");
  const Digest before = model_root(ModelFiles(folder_.path()));

  const ModelFiles loaded_first(folder_.path());
  const ModelFiles copy = loaded_first;  // NOLINT(performance-unnecessary-copy-initialization)
  loaded_first.read_tensors();
  loaded_first.read_config();
  loaded_first.read_text("chat_template.jinja");
  const ModelFiles hashed_first(folder_.path());
  model_root(hashed_first);

  if (!kIsWindows) write("1.safetensors", safetensors_bytes({{"a", {{2, 3}, -1}}}));  // there a mapped file stays
  write("chat_template.jinja", "new");
  std::ofstream(folder_.path() / "config.json") << R"({"a": 2})";  // in place
  EXPECT_NE(model_root(ModelFiles(folder_.path())), before);
  EXPECT_EQ(model_root(copy), before);
  EXPECT_EQ(first_value(hashed_first, "a"), 1);
  EXPECT_EQ(hashed_first.read_config().integer("a"), 1);
  EXPECT_FALSE(hashed_first.read_text("chat_template.jinja"));
}

TEST_F(Identity, ThreadsShareOneMapping) {
  write_checkpoint();
  const ModelFiles files(folder_.path());
  std::vector<std::future<const std::byte*>> readers(4);
  for (auto& reader : readers) {
    reader = std::async(std::launch::async, [files] { return files.contents().front().bytes.data(); });
  }
  const std::byte* loaded = files.read_tensors().front().file->bytes().data();
  for (auto& reader : readers) EXPECT_EQ(reader.get(), loaded);
}

TEST_F(Identity, HashingLeavesTheWeightsOutOfMemory) {
  write("m.gguf", gguf_bytes(llama_metadata(), {}) + std::string(std::size_t{32} << 20U, 'x'));
  const ModelFiles files(folder_.path() / "m.gguf");
  const std::optional<std::int64_t> before = memory_figure("RssFile");
  if (!before) GTEST_SKIP() << kNoMemoryFigures;
  model_root(files);
  EXPECT_LT(memory_figure("RssFile").value() - *before, 8000 * 1024);
}

}  // namespace
}  // namespace scoria::test

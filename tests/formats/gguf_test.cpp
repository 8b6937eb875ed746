#include <fmt/format.h>
#include <gtest/gtest.h>

#include "formats/sample_files.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

using namespace std::string_literals;

class Gguf : public testing::Test {
 protected:
  ModelFiles open(const std::string& bytes) const { return ModelFiles(folder_.write("m.gguf", bytes)); }

  testing::AssertionResult refused(const std::string& bytes, std::string_view phrase,
                                   ErrorKind kind = ErrorKind::bad_file) const {
    return fails_with(kind, {"m.gguf", phrase}, [&] { open(bytes); });
  }

  TemporaryFolder folder_;
};

TEST_F(Gguf, GettersAreTyped) {
  const auto keys = Json::parse(R"({"b": true, "i": -3, "f": 0.5, "s": "é", "is": [1, 2], "ss": ["", "x"]})");
  for (const std::uint32_t version : {2, 3}) {
    const ModelFiles files = open(gguf_bytes(keys, {}, version));
    const GgufMetadata& metadata = *files.gguf();
    EXPECT_EQ(metadata.boolean("b"), true);
    EXPECT_EQ(metadata.integer("i"), -3);
    EXPECT_EQ(metadata.number("i"), -3.0);
    EXPECT_EQ(metadata.number("f"), 0.5);
    EXPECT_EQ(metadata.string("s"), "é");
    EXPECT_EQ(metadata.integers("is"), (std::vector<std::int64_t>{1, 2}));
    EXPECT_EQ(metadata.floats("is"), (std::vector<float>{1, 2}));
    EXPECT_EQ(metadata.strings("ss"), (std::vector<std::string_view>{"", "x"}));
    EXPECT_FALSE(metadata.string("absent"));
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"\"f\" is 0.5", "whole number"}, [&] { metadata.integer("f"); }));
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"[1, 2]", "list of strings"}, [&] { metadata.strings("is"); }));
  }
}

TEST_F(Gguf, HonoursItsAlignment) {
  const std::string aligned = gguf_bytes({{"general.alignment", 4096}}, llama_gguf_tensors());
  EXPECT_EQ(first_value(open(aligned), "output_norm.weight"), 200);
  EXPECT_TRUE(refused(gguf_bytes({{"general.alignment", 0}}, {}), "power of two"));
  EXPECT_TRUE(refused(gguf_bytes({{"general.alignment", 24}}, {}), "power of two"));
}

TEST_F(Gguf, EveryTruncationIsCalledCutOff) {
  const std::string whole =
      gguf_bytes(Json::parse(R"({"a": ["x", "y"], "b": [[1]]})"), {{"t", {{2, 3}}}, {"u", {{3}}}});
  ASSERT_EQ(open(whole).read_tensors().size(), 2);
  for (std::size_t size = 1; size < whole.size(); ++size)
    ASSERT_TRUE(refused(whole.substr(0, size), "cut off")) << size;
}

TEST_F(Gguf, RefusesImpossibleHeaders) {
  const auto u64 = bytes_of<std::uint64_t>;
  const auto u32 = bytes_of<std::uint32_t>;
  const auto start = [&](int tensors, int keys) { return "GGUF" + u32(3) + u64(tensors) + u64(keys); };
  const std::string name = u64(1) + "t";
  const std::string data(256, '\0');
  const auto tensor = [&](std::uint64_t cols, std::uint64_t rows, int type, std::uint64_t offset) {
    return u32(2) + u64(cols) + u64(rows) + u32(type) + u64(offset);
  };
  std::string deep = name + u32(9);
  for (int i = 0; i < 100; ++i) deep += u32(9) + u64(1);

  EXPECT_TRUE(refused(start(-1, 0), "tensors, and the limit is"));
  EXPECT_TRUE(refused(start(0, 1) + name + u32(9) + u32(10) + u64(1ULL << 20) + data, "cut off or damaged"));
  EXPECT_TRUE(refused(start(0, 1) + name + u32(13), "unknown type 13"));
  EXPECT_TRUE(refused(start(0, 1) + deep, "nested"));
  EXPECT_TRUE(refused(start(0, 2) + name + u32(4) + u32(1) + name + u32(4) + u32(2), "twice"));
  EXPECT_TRUE(refused(start(1, 0) + name + u32(5) + data, "5 dimensions"));
  EXPECT_TRUE(refused(start(1, 0) + name + tensor(1ULL << 32, 1ULL << 32, 0, 0) + data, "impossible shape"));
  EXPECT_TRUE(refused(start(1, 0) + name + tensor(8, 1, 0, -32) + data, "impossible offset"));
  EXPECT_TRUE(refused(start(1, 0) + name + tensor(8, 1, 0, 4) + data, "not aligned"));
  EXPECT_TRUE(refused(start(1, 0) + name + tensor(16, 2, 2, 0) + data, "Q4_0 has blocks of 32"));
  EXPECT_TRUE(refused(start(2, 0) + name + tensor(8, 1, 0, 0) + name + tensor(8, 1, 0, 32) + data, "listed twice"));
  EXPECT_TRUE(refused(start(2, 0) + name + tensor(8, 2, 0, 0) + u64(0) + tensor(8, 1, 0, 32) + data, "overlaps"));
}

TEST_F(Gguf, ForeignFilesAreCalledWhatTheyAre) {
  EXPECT_TRUE(refused("", "is empty"));
  EXPECT_TRUE(refused("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"));
  EXPECT_TRUE(refused("\n<!DOCTYPE html>\n<html>", "web page"));
  EXPECT_TRUE(refused("PK\x03\x04....", "PyTorch"));
  EXPECT_TRUE(refused("\x80\x02\x8A\x0A", "pickle"));
  EXPECT_TRUE(refused("tjgg\x03\0\0\0"s, "old GGML"));
  EXPECT_TRUE(refused(std::string(64, '\0'), "unfinished download"));
  EXPECT_TRUE(refused("Entry not found", "Entry not found"));
  EXPECT_TRUE(refused("GGUF\0\0\0\x03"s, "big-endian", ErrorKind::unsupported));
  EXPECT_TRUE(refused(gguf_bytes(Json::object(), {}, 1), "version 1", ErrorKind::unsupported));
  EXPECT_TRUE(fails_with(ErrorKind::not_found, {"does not exist"}, [&] { ModelFiles{folder_.path() / "none.gguf"}; }));
}

// In three parts, the first with no tensors.
class SplitGguf : public Gguf {
 protected:
  SplitGguf() {
    for (const auto& [name, tensor] : llama_gguf_tensors()) tensors_[name.starts_with("blk.") ? 1 : 2][name] = tensor;
    for (int index = 0; index < 3; ++index) write_part(index, tensors_[index]);
  }

  static std::string name(int index) { return fmt::format("m-{:05}-of-00003.gguf", index + 1); }
  std::filesystem::path path(int index) const { return folder_.path() / name(index); }

  void write_part(int index, const SampleTensors& tensors, int total = 11) const {
    Json metadata = index == 0 ? llama_metadata() : Json::object();
    metadata.update({{"split.no", index}, {"split.count", 3}, {"split.tensors.count", total}});
    folder_.write(name(index), gguf_bytes(metadata, tensors));
  }

  testing::AssertionResult load_fails(ErrorKind kind, std::initializer_list<std::string_view> phrases) const {
    return fails_with(kind, phrases, [&] { ModelFiles(path(1)).read_tensors(); });
  }

  SampleTensors tensors_[3];
};

TEST_F(SplitGguf, AnyPartFindsTheSet) {
  for (int index = 0; index < 3; ++index) {
    const ModelFiles files(path(index));
    EXPECT_EQ(files.path(), path(0));
    EXPECT_EQ(first_value(files, "blk.0.attn_k.weight"), 500);
    EXPECT_EQ(first_value(files, "output_norm.weight"), 200);
  }
}

TEST_F(SplitGguf, MetadataNeedsOnlyTheFirstPart) {
  std::filesystem::remove(path(2));
  EXPECT_EQ(ModelFiles(path(0)).gguf()->string("general.architecture"), "llama");
}

TEST_F(SplitGguf, ErrorsNameTheBadPart) {
  std::filesystem::remove(path(2));
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {name(2), "missing"}));
  std::filesystem::copy(path(1), path(2));
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {name(2), "not part 3"}));
  folder_.write(name(2), "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {name(2), "Git LFS pointer"}));
  write_part(2, tensors_[2], 12);
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {name(2), "same model"}));
}

// Parts are cut by size, so those of another quantization begin and end at other tensors.
TEST_F(SplitGguf, RefusesAPartOfAnotherQuantization) {
  tensors_[2].insert(*tensors_[1].rbegin());
  write_part(2, tensors_[2]);
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {name(1), name(2), "another set"}));
  write_part(2, {*tensors_[2].rbegin()});
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {"10 tensors, not 11"}));
}

TEST_F(SplitGguf, ARenamedPartIsToldItsName) {
  const auto renamed = folder_.path() / "renamed.gguf";
  std::filesystem::rename(path(1), renamed);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"-00002-of-00003.gguf"}, [&] { ModelFiles{renamed}; }));
}

}  // namespace
}  // namespace scoria::test

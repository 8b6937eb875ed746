#include <gtest/gtest.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <csignal>
#include <cstring>
#include <fstream>
#include <future>

#include "base/text_file.hpp"
#include "formats/blank_weight.hpp"
#include "models/model.hpp"
#include "quantize/sample_source.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "trust/identity.hpp"

namespace scoria::quantize {
namespace {

namespace fs = std::filesystem;
using test::fails_with;

struct Stop {};

class WeightCache : public test::WithSampleSource {
 protected:
  // The bytes that had to be made.
  std::uint64_t made_by_start(std::string_view recipe = "q4_k_m", int threads = 1) const {
    const Quantizer quantizer = open(threads);
    std::uint64_t made = 0;
    quantizer.produce(quantizer.named(recipe), [&](auto done, auto total) { made = std::max(made, total - done); });
    return made;
  }

  static fs::path only_entry() {
    EXPECT_EQ(cache_entries().size(), 1);
    return cache_entries().at(0).tensors_path();
  }

  static void flip_a_bit(const fs::path& path, std::uintmax_t position) {
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    const int old = file.seekg(static_cast<std::streamoff>(position)).get();
    file.seekp(static_cast<std::streamoff>(position)).put(static_cast<char>(old ^ 1));
  }
};

void stop_half_way(std::uint64_t done, std::uint64_t total) {
  if (2 * done > total) throw Stop{};
}

TEST_F(WeightCache, GivesTheSourcesWeightsInTheRecipesTypes) {
  for (const bool tied : {false, true}) {
    write_sample_source(folder, {.tied = tied});
    const Quantizer quantizer = open(2);
    const Recipe recipe = quantizer.named("q4_k_m");
    const auto [files, source_root, root] = quantizer.produce(recipe);
    EXPECT_EQ(source_root, trust::model_root(ModelFiles(folder.path())));
    EXPECT_EQ(root, trust::model_root(ModelFiles(only_entry())));
    EXPECT_EQ(cache_entries().at(0).tensors_root, root);

    const Checkpoint source{ModelFiles(folder.path())};
    const Checkpoint result(files);
    const Checkpoint sketch(quantizer.sketch(recipe));
    for (const Checkpoint& checkpoint : {result, sketch}) {
      const Model checks_every_shape(checkpoint, 8);
      const auto data_of = [&](const char* name) { return checkpoint.weights().get({.name = name}).data; };
      EXPECT_EQ(data_of("output.weight") == data_of("token_embd.weight"), tied);
    }
    for (const Matrix& matrix : recipe.matrices) {
      const TensorName name{matrix.layer, matrix.module + ".weight"};
      const Weight want = make_weight("", *matrix.type, matrix.rows, matrix.cols, source.weights().get(name).decode());
      EXPECT_EQ(result.weights().get(name).decode(), want.decode()) << matrix.tensor_name();
      EXPECT_EQ(sketch.weights().get(name).type, matrix.type);
      EXPECT_TRUE(is_blank(sketch.weights().get(name)));
    }
  }
}

TEST_F(WeightCache, TheNextStartMakesNothing) {
  EXPECT_FALSE(open().is_cached(open().named("q4_k_m")));
  EXPECT_GT(made_by_start(), 0);
  EXPECT_TRUE(open().is_cached(open().named("q4_k_m")));
  EXPECT_FALSE(open().is_cached(open().named("q8_0")));
  EXPECT_EQ(made_by_start(), 0);
}

TEST_F(WeightCache, BytesDoNotDependOnThreadsOrOnAnInterruption) {
  const std::uint64_t whole = made_by_start();
  const std::string expected = read_undecoded_text_file(only_entry());
  cache_entries().at(0).remove();

  EXPECT_THROW(open(3).produce(open().named("q4_k_m"), stop_half_way), Stop);
  EXPECT_FALSE(open().is_cached(open().named("q4_k_m")));
  const fs::path partial = only_entry().concat(".part");
  flip_a_bit(partial, fs::file_size(partial) / 10);
  const std::uint64_t rest = made_by_start("q4_k_m", 3);
  EXPECT_GT(rest, 0);
  EXPECT_LT(rest, whole * 2 / 3);
  EXPECT_TRUE(read_undecoded_text_file(only_entry()) == expected);
}

TEST_F(WeightCache, ADamagedOrCutEntryIsMadeAgain) {
  made_by_start();
  const std::string expected = read_undecoded_text_file(only_entry());
  for (const std::size_t position : {std::size_t{40}, expected.size() / 2, expected.size() - 1}) {
    flip_a_bit(only_entry(), position);
    EXPECT_GT(made_by_start(), 0);
    fs::resize_file(only_entry(), position);
    EXPECT_GT(made_by_start(), 0);
    EXPECT_TRUE(read_undecoded_text_file(only_entry()) == expected);
  }
  const fs::path note = only_entry().replace_filename("entry.json");
  flip_a_bit(note, read_text_file(note).find("\"root\"") + 20);
  EXPECT_EQ(open().produce(open().named("q4_k_m")).source_root, trust::model_root(ModelFiles(folder.path())));
}

TEST_F(WeightCache, WhateverIsInThePlaceOfItsFilesIsReplaced) {
  made_by_start();
  const fs::path tensors = only_entry();
  const fs::path entry = tensors.parent_path();
  const std::string expected = read_undecoded_text_file(tensors);
  for (const fs::path& path : {tensors, entry / "tensors.part", entry / "entry.json", entry}) {
    for (const std::string_view contents : {"a folder", "", "[]", R"({"version": 1, "root": 7})", "\xFF\xFE\x01"}) {
      SCOPED_TRACE(path.filename().string() + " is " + std::string(contents));
      fs::remove_all(tensors);
      fs::remove_all(path);
      if (contents == "a folder") {
        fs::create_directories(path / "with another");
      } else {
        std::ofstream(path, std::ios::binary) << contents;
      }
      EXPECT_GT(made_by_start(), 0);
      EXPECT_TRUE(read_undecoded_text_file(only_entry()) == expected);
      EXPECT_TRUE(open().is_cached(open().named("q4_k_m")));
    }
  }
}

TEST_F(WeightCache, NoFlippedBitInItsNoteChangesWhatIsLoaded) {
  const Quantizer quantizer = open();
  const Recipe recipe = quantizer.named("q8_0");
  const trust::Digest root = quantizer.produce(recipe).root;
  const fs::path note = only_entry().replace_filename("entry.json");
  for (std::uintmax_t position = 0; position < fs::file_size(note); position += 23) {
    flip_a_bit(note, position);
    EXPECT_EQ(quantizer.produce(recipe).root, root) << position;
  }
}

TEST_F(WeightCache, AChangedSourceIsQuantizedAgainAndATouchedOneIsNot) {
  made_by_start();
  const fs::path weights = folder.path() / "model.safetensors";
  fs::last_write_time(weights, fs::last_write_time(weights) - std::chrono::hours(1));
  EXPECT_EQ(made_by_start(), 0);

  const fs::file_time_type written = fs::last_write_time(weights);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // the file system's clock is coarse
  flip_a_bit(weights, fs::file_size(weights) - 2);
  fs::last_write_time(weights, written);
  EXPECT_GT(made_by_start(), 0);
  EXPECT_EQ(cache_entries().size(), 1);

  folder.write("generation_config.json", "{}");
  EXPECT_EQ(open().produce(open().named("q4_k_m")).source_root, trust::model_root(ModelFiles(folder.path())));
}

TEST_F(WeightCache, EntriesDoNotPileUp) {
  {
    const test::TemporaryFolder other;
    write_sample_source(other, {.seed = 2});
    const Quantizer quantizer{ModelFiles(other.path())};
    quantizer.produce(quantizer.named("q8_0"));
    made_by_start();
    EXPECT_EQ(cache_entries().size(), 2);
  }
  made_by_start("q8_0");
  EXPECT_EQ(cache_entries().size(), 2);
  for (const char* recipe : {"q4_0", "q5_0", "q6_k"}) made_by_start(recipe);
  EXPECT_EQ(cache_entries().size(), 3);
  EXPECT_EQ(made_by_start("q6_k"), 0);
}

TEST_F(WeightCache, OfTwoStartsAtOnceOneDoesTheWork) {
  auto first = std::async(std::launch::async, [&] { return made_by_start(); });
  const std::uint64_t second = made_by_start();
  EXPECT_NE(first.get() == 0, second == 0);
  EXPECT_EQ(made_by_start(), 0);
}

TEST_F(WeightCache, AnAutomaticRecipeOutlastsSmallChangesOfTheBudget) {
  write_sample_source(folder, {.layers = 12});
  const std::uint64_t budget = open().cost_of(open().named("q5_k_m"));
  const Recipe first = open().within(budget, stored_bytes).value();
  EXPECT_THROW(open().produce(first, stop_half_way), Stop);
  const auto chosen_for = [&](std::uint64_t percent) {
    return open().within(budget * percent / 100, stored_bytes).value().text();
  };
  EXPECT_EQ(chosen_for(102), first.text());
  open().produce(first);
  for (const int percent : {99, 103}) EXPECT_EQ(chosen_for(percent), first.text()) << percent;
  for (const int percent : {95, 110}) EXPECT_NE(chosen_for(percent), first.text()) << percent;
}

TEST_F(WeightCache, LackOfRoomIsExplained) {
#ifdef _WIN32
  GTEST_SKIP() << "Windows cannot limit the size of a process's files";
#else
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{50'000, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto result = fails_with(ErrorKind::io, {"Make room", "SCORIA_HOME"}, [&] { made_by_start(); });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(result);
  EXPECT_FALSE(open().is_cached(open().named("q4_k_m")));
#endif
}

TEST_F(WeightCache, LackOfAFolderIsExplained) {
  test::set_scoria_home(home.write("a file", ""));
  EXPECT_TRUE(fails_with(ErrorKind::io, {"a file", "SCORIA_HOME"}, [&] { made_by_start(); }));
}

TEST_F(WeightCache, AWeightThatCannotBeEncodedIsNamed) {
  const std::string good = read_undecoded_text_file(folder.path() / "model.safetensors");
  const auto end_with = [&](const char* bf16) {
    folder.write("model.safetensors", good.substr(0, good.size() - 2) + bf16);
  };
  for (const char* bf16 : {"\x80\x7F", "\xC0\xFF"}) {
    end_with(bf16);
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"blk.1.ffn_down.weight", "NaN"}, [&] { made_by_start(); }));
  }
  end_with("\x01\x60");
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"blk.1.ffn_down.weight", "bf16"}, [&] { made_by_start(); }));
  EXPECT_GT(made_by_start("bf16"), 0);
}

}  // namespace
}  // namespace scoria::quantize

// What the Vulkan back end keeps in the cache folder may be in any state, which must cost only time.
#include <gmock/gmock.h>

#include <fstream>

#include "backends/vulkan/validated.hpp"
#include "base/log.hpp"
#include "engine/devices.hpp"
#include "engine/verdicts.hpp"
#include "graph/fusion.hpp"
#include "graph/graph.hpp"
#include "support/fails_with.hpp"

namespace scoria::vulkan {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  return text.replace(text.find(old_part), old_part.size(), new_part);
}

// With a checksum that holds, so that the driver gets them.
std::string absurd_pipelines(const std::string& sound) {
  const std::string data(1 << 20, 'x');
  const std::uint64_t checksum = std::hash<std::string>{}(data);
  return sound.substr(0, 16) + std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum) + data;
}

struct Kind {
  const char* folder;
  const char* version;
  const char* later_version;
  std::string (*absurd)(const std::string& sound);
};

constexpr std::array<Kind, 3> kKinds{{
    {"pipelines", "pipes\1", "pipes\2", absurd_pipelines},
    {"checks", "check 1", "check 2",
     [](const std::string& sound) { return replaced(sound, "passed", "failed: \x1b"); }},
    {"tuning", "\"version\": 1", "\"version\": 2",
     [](const std::string& sound) { return replaced(sound, "rows=", "rows=-4294967296"); }},
}};

struct Victim {
  const Kind* kind;
  fs::path path;
  std::string sound;

  void overwrite(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }
};

void flip_bits(const Victim& file) {
  std::string bytes = file.sound;
  bytes[bytes.size() - 2] ^= 1;
  file.overwrite(bytes);
}

void put_folder_in_place(const Victim& file) {
  fs::remove(file.path);
  fs::create_directories(file.path / "inner");
}

void put_file_in_place_of_folder(const Victim& file) {
  fs::remove_all(file.path.parent_path());
  std::ofstream(file.path.parent_path()) << file.sound;
}

struct Damage {
  const char* name;
  void (*inflict)(const Victim& file);
};

constexpr std::array<Damage, 8> kDamages{{
    {"cut", [](const Victim& file) { file.overwrite(file.sound.substr(0, file.sound.size() - 3)); }},
    {"empty", [](const Victim& file) { file.overwrite(""); }},
    {"garbage", [](const Victim& file) { file.overwrite(std::string(100'000, '\xFF')); }},
    {"a flipped bit", flip_bits},
    {"absurd values", [](const Victim& file) { file.overwrite(file.kind->absurd(file.sound)); }},
    {"a later version",
     [](const Victim& file) { file.overwrite(replaced(file.sound, file.kind->version, file.kind->later_version)); }},
    {"a folder in its place", put_folder_in_place},
    {"a file in its folder's place", put_file_in_place_of_folder},
}};

class DamagedCache : public Validated {
 protected:
  DamagedCache() {
    set_log_sink([this](LogLevel /*level*/, std::string_view line) { log_ += line; });
  }
  ~DamagedCache() override { set_log_sink({}); }

  // A software driver is checked only if it has a fault. Of the two self-checks, only the int8 cache's is short, so the
  // other is answered beforehand.
  void SetUp() override {
    Validated::SetUp();
    if (IsSkipped()) return;
    VerdictFile(device(), "fp32", kernels_fingerprint()).write({.passed = true});
    gpu_ = select_device({.device = 0, .tier = "fp32"}, {.lowest_wrong_tier = Tier::coopmat2});
    fs::remove_all(home() / "cache");
  }

  std::unique_ptr<Backend> start_and_compute() const {
    std::unique_ptr<Backend> backend = gpu_.open({.int8 = true});
    const std::unique_ptr<Program> program = backend->compile(plan_);
    program->submit(step_, {});
    EXPECT_EQ(program->read(plan_.results.front()), std::vector<float>(8, 32 * 3 * 3));
    return backend;
  }

  void start_and_tune() const { start_and_compute()->tune(plan_, step_, 0); }

  static Plan tied_plan() {
    const Weight table = make_weight("table", weight_type("F32"), 8, 32, std::vector<float>(256, 3));
    Graph graph({.depth = 64});
    graph.keep(linear(embed_tokens(graph, table), table));
    return fuse(graph.plan());
  }

  scoria::Device gpu_;
  Plan plan_ = tied_plan();
  std::array<TokenId, 1> tokens_{1};
  Step step_{.spans = {{.tokens = tokens_}}};
  std::string log_;
};

TEST_F(DamagedCache, IsRebuilt) {
  start_and_tune();
  std::vector<Victim> files;
  for (const Kind& kind : kKinds) {
    const fs::path path = *fs::directory_iterator(home() / "cache" / kind.folder);
    files.push_back({&kind, path, contents(path)});
  }
  for (const Damage& damage : kDamages) {
    SCOPED_TRACE(damage.name);
    std::ranges::for_each(files, damage.inflict);
    start_and_tune();
    EXPECT_THAT(log_, testing::Not(HasSubstr("Cannot write")));
    for (const Victim& file : files) {
      const std::string rebuilt = contents(file.path);
      if (file.kind != &kKinds.front() || device().kind == DeviceInfo::Kind::software) {
        EXPECT_EQ(rebuilt, file.sound) << file.path;
      } else {  // a GPU's driver need not write the same bytes again
        EXPECT_THAT(rebuilt, testing::StartsWith(file.sound.substr(0, 16)));
      }
    }
  }
  EXPECT_THAT(log_, HasSubstr("`scoria bench --tune` replaces the file"));
}

// Permissions would not stop root.
TEST_F(DamagedCache, ThatCannotBeWrittenCostsOnlyTime) {
  std::ofstream(home() / "cache") << "no folder";
  std::unique_ptr<Backend> backend = start_and_compute();
  EXPECT_TRUE(
      test::fails_with(ErrorKind::io, {"Cannot write", "SCORIA_HOME"}, [&] { backend->tune(plan_, step_, 0); }));
  backend.reset();
  EXPECT_THAT(log_, HasSubstr("will check the GPU again"));
  EXPECT_THAT(log_, HasSubstr("will compile the kernels again"));
}

}  // namespace
}  // namespace scoria::vulkan

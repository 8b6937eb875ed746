#include "server/catalog.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "base/error.hpp"
#include "models/tiny_model.hpp"

namespace scoria::server {
namespace {

class CatalogOfThree : public testing::Test {
 protected:
  // Their device has room for `room` of them.
  void open(CatalogOptions options, int room = 3) {
    for (const char* name : {"a", "b", "c"}) {
      options.listings.push_back({.name = name, .load = [this, room](bool may_shrink) {
                                    if (std::ssize(loaded()) >= room + (may_shrink ? room_if_shrunk : 0))
                                      fail(ErrorKind::out_of_memory, "No room.");
                                    return load();
                                  }});
    }
    options.most_waiting = 1;
    catalog.emplace(std::move(options));
  }

  std::unique_ptr<Service> load() const {
    return std::make_unique<Service>(tiny.path(), ServiceOptions{.engine = {.backend = EngineOptions::Backend::cpu}});
  }

  std::string loaded() {
    std::string names;
    for (const Catalog::Row& row : catalog->rows()) names += row.is_loaded ? row.name : "";
    return names;
  }

  std::shared_ptr<const Offer> use(std::string_view name) {
    return catalog->acquire(name, [this] { return gave_up.load(); });
  }

  auto use_later(std::string_view name) {
    const int before = catalog->status().occupancy.waiting;
    auto offer = std::async(std::launch::async, [this, name] { return use(name)->name; });
    while (catalog->status().occupancy.waiting == before) std::this_thread::yield();
    return offer;
  }

  test::TinyModel tiny;
  int room_if_shrunk = 0;
  std::atomic<bool> gave_up = false;
  std::optional<Catalog> catalog;
};

TEST_F(CatalogOfThree, TheLeastRecentlyUsedLeavesAFullDevice) {
  open({.host_memory = UINT64_MAX}, 2);
  for (const char* name : {"a", "b", "a", "c"}) use(name);
  EXPECT_EQ(loaded(), "ac");
}

TEST_F(CatalogOfThree, AModelShrinksBesideABusyOneButNotBesideAnIdleOne) {
  room_if_shrunk = 1;
  open({.host_memory = UINT64_MAX}, 1);
  use("a");
  const std::shared_ptr<const Offer> running = use("b");
  EXPECT_EQ(loaded(), "b");
  use("c");
  EXPECT_EQ(loaded(), "bc");
}

TEST_F(CatalogOfThree, OnTheCpuMemoryIsCountedSinceAllocationsNeverFail) {
  open({.host_memory = 2 * load()->host_bytes()});
  for (const char* name : {"a", "b", "a", "c"}) use(name);
  EXPECT_EQ(loaded(), "ac");
}

TEST_F(CatalogOfThree, AModelThatFitsNowhereGivesItsOwnError) {
  open({}, 0);
  EXPECT_THROW(use("a"), Error);
  EXPECT_EQ(catalog->status().occupancy.waiting, 0);
}

TEST_F(CatalogOfThree, ABusyModelTakesNoNewRequestAheadOfOneThatWaitsForItsRoom) {
  open({.most_loaded = 1});
  std::shared_ptr<const Offer> running = use("a");
  auto first = use_later("b");
  auto second = use_later("a");
  EXPECT_THROW(use("c"), HttpError) << "the queue is full";
  EXPECT_EQ(loaded(), "a");
  running.reset();
  EXPECT_EQ(first.get() + second.get(), "ba");
  EXPECT_EQ(loaded(), "a");
}

TEST_F(CatalogOfThree, AModelStaysIfTheClientThatWantedItsRoomLeaves) {
  open({.most_loaded = 1});
  const std::shared_ptr<const Offer> running = use("a");
  auto other = use_later("b");
  gave_up = true;
  EXPECT_THROW(other.get(), HttpError);
  EXPECT_EQ(&use("a")->service, &running->service);
}

}  // namespace
}  // namespace scoria::server

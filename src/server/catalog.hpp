#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/wire.hpp"

namespace scoria::server {

// A model that may be asked for.
struct Listing {
  std::string name;
  std::vector<std::string> aliases;
  std::optional<int> context;  // that it will have; unknown if its files cannot be read
  bool generates = false;
  std::function<std::unique_ptr<Service>(bool may_shrink)> load;  // as in ServiceOptions
  bool allow_control_tokens = false;                              // these two as in Offer
  std::optional<bool> think;
  std::optional<std::chrono::milliseconds> unload_after;  // with no request
};

struct CatalogOptions {
  std::vector<Listing> listings;
  // Gives further models, which may come, change and go. One thread at a time calls it. It may be empty.
  std::function<std::vector<Listing>()> discover;
  std::optional<std::string> default_name;  // answers to a name that no model has
  std::optional<int> most_loaded;
  int most_waiting = 0;           // requests, for their models to be loaded
  std::uint64_t host_memory = 0;  // in bytes, for all models that run on the CPU
};

// The server's models, which it loads when they are asked for. When one needs room, the least recently used finishes
// its requests and leaves. Names are matched in any letter case, and are never paths. Any thread may call its
// functions.
class Catalog {
 public:
  struct Row {
    std::string name;
    std::optional<int> context;
    bool generates = false;
    bool is_loaded = false;
  };

  explicit Catalog(CatalogOptions options);
  ~Catalog();
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  // The model stays loaded while the result lives. An empty name asks for the default. Throws an HttpError if there is
  // no such model, if too many wait, or once `gave_up` says so; and whatever loading throws.
  std::shared_ptr<const Offer> acquire(std::string_view name, const std::function<bool()>& gave_up);

  // These load nothing.
  std::vector<Row> rows();         // a client offers the first, so those that generate lead, and among them the default
  Row row(std::string_view name);  // which the default does not answer to
  Dispatcher::Status status() const;  // of all together

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    Listing listing;
    std::unique_ptr<Service> service;
    int users = 0;
    bool is_discovered = false;
    bool is_gone = false;       // it was discovered, and now is not
    bool is_too_large = false;  // its latest load failed with no other model in the way
    bool is_leaving = false;    // it takes no new user
    Clock::time_point last_used;

    Row row() const;
  };

  struct Waiter {
    Entry* entry;
    const std::function<bool()>* gave_up;
    bool is_served = false;
  };

  void discover();
  Entry* find(std::string_view name);
  Entry& resolve(std::string_view name, bool takes_default);
  void wait_for_load(Waiter& waiter, Lock& lock);
  void pause(const Waiter& waiter, Lock& lock);
  void load(const Waiter& waiter, Lock& lock);
  bool is_crowded_by(const Service* newcomer) const;
  bool has_idle_model() const;
  bool evict_one(const Waiter& waiter, Lock& lock);
  void evict(Entry& victim, std::string_view reason, const Waiter& waiter, Lock& lock);
  void unload(Entry& entry, std::string_view reason, Lock& lock);
  void unload_idle_models();

  CatalogOptions options_;
  std::mutex discovering_;

  mutable std::mutex mutex_;  // guards the members below
  std::condition_variable changed_;
  std::list<Entry> entries_;    // which only grows
  std::list<Waiter*> waiters_;  // the first one loads its model
  int unloading_ = 0;           // models whose memory is about to be free
  std::uint64_t past_pauses_ = 0;
  bool stopping_ = false;

  std::thread janitor_;
};

}  // namespace scoria::server

#include "server/catalog.hpp"

#include <algorithm>
#include <utility>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"

namespace scoria::server {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{20};  // between two looks at a client that waits

bool answers_to(const Listing& listing, std::string_view name) {
  const auto is_it = [&](const std::string& own) {
    return own.size() == name.size() && ascii_lowercase(own) == ascii_lowercase(name);
  };
  return is_it(listing.name) || std::ranges::any_of(listing.aliases, is_it);
}

// Runs `action` as the scope ends, however it does.
template <typename Action>
struct AtExit {
  Action action;
  ~AtExit() { action(); }
};

}  // namespace

Catalog::Catalog(CatalogOptions options) : options_(std::move(options)) {
  for (Listing& listing : options_.listings) {
    std::vector<std::string> names = listing.aliases;
    names.push_back(listing.name);
    for (const std::string& name : names) {
      if (find(name) == nullptr) continue;
      fail(ErrorKind::invalid_argument, "Two models are called {}. Give each its own name in --settings.",
           in_quotes(name));
    }
    entries_.push_back({.listing = std::move(listing)});
  }
  discover();
  if (options_.default_name && find(*options_.default_name) == nullptr) {
    fail(ErrorKind::invalid_argument, "The default model, {}, is not among the models. Name one that is.",
         in_quotes(*options_.default_name));
  }
  janitor_ = std::thread([this] { unload_idle_models(); });
}

Catalog::~Catalog() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  janitor_.join();
}

// Names

void Catalog::discover() {
  if (!options_.discover) return;
  const std::scoped_lock one_at_a_time(discovering_);
  std::vector<Listing> listings = options_.discover();
  const Lock lock(mutex_);
  for (Entry& entry : entries_) entry.is_gone = entry.is_discovered;
  for (Listing& listing : listings) {
    Entry* entry = find(listing.name);
    if (entry == nullptr) {
      entries_.push_back({.listing = std::move(listing), .is_discovered = true});
    } else if (entry->is_discovered) {
      entry->listing.load = std::move(listing.load);
      entry->listing.aliases = std::move(listing.aliases);
      entry->listing.context = listing.context;
      entry->listing.generates = listing.generates;
      entry->is_gone = false;
    }
  }
}

Catalog::Entry* Catalog::find(std::string_view name) {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return answers_to(entry.listing, name); });
  return found == entries_.end() ? nullptr : &*found;
}

Catalog::Entry& Catalog::resolve(std::string_view name, bool takes_default) {
  Lock lock(mutex_);
  if (Entry* known = find(name); known != nullptr && (known->service || !known->is_discovered)) return *known;
  lock.unlock();
  discover();
  lock.lock();
  if (Entry* found = find(name); found != nullptr && (found->service || !found->is_gone)) return *found;
  if (takes_default && options_.default_name) return *find(*options_.default_name);
  if (takes_default && name.empty() && entries_.size() == 1) return entries_.front();
  const std::string cause = name.empty() ? "The request names no model" : "There is no model " + in_quotes(name, 100);
  throw HttpError(404, "model_not_found", cause + ". Name one that /v1/models lists.", "model");
}

Catalog::Row Catalog::Entry::row() const {
  return {listing.name, service ? service->context() : listing.context, listing.generates, service != nullptr};
}

Catalog::Row Catalog::row(std::string_view name) {
  const Entry& entry = resolve(name, false);
  const Lock lock(mutex_);
  return entry.row();
}

std::vector<Catalog::Row> Catalog::rows() {
  discover();
  const Lock lock(mutex_);
  std::vector<Row> all;
  all.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    if (entry.service || !entry.is_gone) all.push_back(entry.row());
  }
  const Entry* usual = options_.default_name ? find(*options_.default_name) : nullptr;
  const auto rank = [&](const Row& row) {
    return std::pair(!row.generates, usual == nullptr || row.name != usual->listing.name);
  };
  std::ranges::stable_sort(all, {}, rank);
  return all;
}

Dispatcher::Status Catalog::status() const {
  const Lock lock(mutex_);
  Dispatcher::Status all{.occupancy = {.waiting = static_cast<int>(waiters_.size()), .pauses = past_pauses_}};
  for (const Entry& entry : entries_) {
    if (!entry.service) continue;
    const auto [occupancy, healthy] = entry.service->status();
    all.occupancy.running += occupancy.running;
    all.occupancy.waiting += occupancy.waiting;
    all.occupancy.pauses += occupancy.pauses;
    all.occupancy.cache_held = std::max(all.occupancy.cache_held, occupancy.cache_held);
    all.healthy = all.healthy && (healthy || entry.service->is_stale());  // its next request loads it anew
  }
  return all;
}

// Loading

std::shared_ptr<const Offer> Catalog::acquire(std::string_view name, const std::function<bool()>& gave_up) {
  Entry& entry = resolve(name, true);
  Lock lock(mutex_);
  Waiter waiter{&entry, &gave_up};
  wait_for_load(waiter, lock);
  lock.unlock();
  const auto release = [this, &entry](const Offer* offer) {
    delete offer;
    const Lock releasing(mutex_);
    entry.last_used = Clock::now();
    if (--entry.users == 0) changed_.notify_all();
  };
  const Listing& listing = entry.listing;
  return {new Offer{*entry.service, listing.name, listing.allow_control_tokens, listing.think}, release};
}

// Counts the waiter among its entry's users, or throws.
void Catalog::wait_for_load(Waiter& waiter, Lock& lock) {
  Entry& entry = *waiter.entry;
  const auto is_ready = [&] { return entry.service && !entry.is_leaving && !entry.service->is_stale(); };
  if (!is_ready()) {
    if (std::ssize(waiters_) > options_.most_waiting) {
      throw HttpError(
          429, "queue_full",
          fmt::format(
              "The queue of {} is full of requests that wait for a model to load. Try again shortly, or raise --queue.",
              options_.most_waiting));
    }
    waiters_.push_back(&waiter);
    const AtExit leave_queue{[&] {
      waiters_.remove(&waiter);
      changed_.notify_all();
    }};
    while (!waiter.is_served && !is_ready()) {
      if (waiters_.front() == &waiter) {
        load(waiter, lock);
      } else {
        pause(waiter, lock);
      }
    }
  }
  if (!waiter.is_served) ++entry.users;
}

void Catalog::pause(const Waiter& waiter, Lock& lock) {
  if ((*waiter.gave_up)()) throw HttpError(499, "", "The client left while it waited for its model.");
  changed_.wait_for(lock, kWatchInterval);
}

void Catalog::load(const Waiter& waiter, Lock& lock) {
  Entry& entry = *waiter.entry;
  if (entry.service) evict(entry, "since its files have changed", waiter, lock);
  while (is_crowded_by(nullptr) && evict_one(waiter, lock)) {
  }
  std::unique_ptr<Service> service;
  while (!service) {
    const bool may_shrink = !has_idle_model();  // which had better leave
    try {
      const auto load_it = entry.listing.load;
      lock.unlock();
      const AtExit relock{[&] { lock.lock(); }};
      service = load_it(may_shrink);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      if (!may_shrink && !has_idle_model()) continue;
      if (may_shrink && entry.is_too_large) throw;  // no reason to send busy models away again
      if (evict_one(waiter, lock)) continue;
      entry.is_too_large = true;
      throw;
    }
  }
  // On the CPU, memory is taken only as it is first used.
  while (is_crowded_by(service.get()) && evict_one(waiter, lock)) {
  }
  entry.service = std::move(service);
  entry.is_too_large = false;

  // All at once, or the next in line might send the model away before the others have had it.
  for (Waiter* other : waiters_) {
    if (other->entry != &entry) continue;
    other->is_served = true;
    ++entry.users;
  }
}

bool Catalog::is_crowded_by(const Service* newcomer) const {
  const std::uint64_t own_bytes = newcomer == nullptr ? 0 : newcomer->host_bytes();
  std::uint64_t bytes = own_bytes;
  int count = 1;
  for (const Entry& entry : entries_) {
    if (!entry.service) continue;
    bytes += entry.service->host_bytes();
    ++count;
  }
  return count > options_.most_loaded.value_or(count) || (own_bytes > 0 && bytes > options_.host_memory);
}

// Unloading

bool Catalog::has_idle_model() const {
  return unloading_ > 0 ||
         std::ranges::any_of(entries_, [](const Entry& entry) { return entry.service && entry.users == 0; });
}

// False if there is none. One that nobody is using goes before one that has to finish its requests.
bool Catalog::evict_one(const Waiter& waiter, Lock& lock) {
  if (unloading_ > 0) {
    changed_.wait(lock, [&] { return unloading_ == 0; });
    return true;
  }
  const auto rank = [](const Entry& entry) { return std::tuple(!entry.service, entry.users > 0, entry.last_used); };
  Entry& victim = *std::ranges::min_element(entries_, {}, rank);
  if (!victim.service) return false;
  evict(victim, "to make room", waiter, lock);
  return true;
}

void Catalog::evict(Entry& victim, std::string_view reason, const Waiter& waiter, Lock& lock) {
  victim.is_leaving = true;
  const AtExit reopen{[&] { victim.is_leaving = false; }};
  while (victim.users > 0) pause(waiter, lock);
  unload(victim, reason, lock);
}

void Catalog::unload(Entry& entry, std::string_view reason, Lock& lock) {
  std::unique_ptr<Service> service = std::move(entry.service);
  past_pauses_ += service->status().occupancy.pauses;
  ++unloading_;
  lock.unlock();
  service.reset();
  release_free_memory();
  log_info("Unloaded {} {}.", in_quotes(entry.listing.name), reason);
  lock.lock();
  --unloading_;
  changed_.notify_all();
}

void Catalog::unload_idle_models() {
  const auto deadline = [](const Entry& entry) {
    const bool is_idle = entry.service && entry.users == 0 && !entry.is_leaving && entry.listing.unload_after;
    return is_idle ? entry.last_used + *entry.listing.unload_after : Clock::time_point::max();
  };
  for (Lock lock(mutex_); !stopping_;) {
    const auto next = std::ranges::min_element(entries_, {}, deadline);
    const Clock::time_point due = next == entries_.end() ? Clock::time_point::max() : deadline(*next);
    if (due <= Clock::now()) {
      unload(*next, "for want of requests", lock);
    } else if (due == Clock::time_point::max()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, due);
    }
  }
}

}  // namespace scoria::server

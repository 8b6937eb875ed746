// Which back end runs which part of a model.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/partition.hpp"
#include "models/model.hpp"

namespace scoria {

// The sites of a model are its devices, in order, and then the host if it has a part. The last device has the head.
struct Placement {
  std::vector<int> cuts;        // the first layer of each device after the first
  int host_layers = 0;          // the layers below this run on the host, as does the embedding then
  int host_experts = 0;         // so do the experts of the layers below this
  bool host_embedding = false;  // the tables that tokens index stay on the host

  int devices() const { return static_cast<int>(cuts.size()) + 1; }
  bool uses_host() const { return host_layers > 0 || host_experts > 0 || host_embedding; }
  int sites() const { return devices() + (uses_host() ? 1 : 0); }

  bool operator==(const Placement&) const = default;
};

// Throws unless it leaves the model's layers in order, and cuts them only where that can be done.
void check_placement(const Placement& placement, const Model& model);

// Readable logits cost memory and rule out kernels that never store them. With none, the head is left out, and
// the hidden states that it would take can be read.
enum class Logits : std::uint8_t { sampled_only, readable, none };

// What makes the plans of all of a model's steps.
struct StepPlanner {
  Model model;
  Placement placement;
  Logits logits = Logits::sampled_only;
  bool by_role = false;  // as in CacheLayout

  // The last part's last result is what `logits` says can be read, if the step has that. For a model with a multi-token
  // head, its first result is the hidden states.
  std::vector<PlanPart> parts(StepShape shape) const;

  // That head's step, which takes hidden states. With outputs, it samples, and its result is their hidden states.
  PlanPart draft_head(StepShape shape) const;

  // Both, of all these steps, by site.
  std::vector<std::vector<Plan>> plans_by_site(const std::vector<StepShape>& shapes) const;
  // Those of the first step too.
  std::vector<std::vector<Plan>> plans_to_measure(std::vector<StepShape> largest) const;

  StepShape shape_for(const Step& step) const;
  // Of a reply's first token, or of an input to embed that has one.
  StepShape first_shape() const;
};

}  // namespace scoria

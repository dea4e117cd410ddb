#include "rewrite/fuse/regions.h"

namespace slicewise::rewrite {

SmallVector<const Node*> outside_readers(Rewriter& rw, const Region& region, ValueId id) {
  const auto readers = rw.local_readers(id);
  SmallVector<const Node*> outside;
  std::size_t reads = 0;
  for (const Node* reader : readers) {
    reads += static_cast<std::size_t>(std::ranges::count(reader->inputs, id));
    if (!region.members.contains(reader)) outside.push_back(reader);
  }
  if (reads < rw.uses.count(id)) outside.push_back(nullptr);
  return outside;
}

std::vector<Region> find_regions(Rewriter& rw, const Graph& graph, const LaidOut& laid_out) {
  HashMap<const Node*, SmallVector<std::size_t>> candidates;
  for (const Node* node : graph.nodes) {
    if (node->input(0) == kAbsent || !rw.may_change_layout(*node) || rw.uses.is_guard(*node) ||
        contains(node->outputs, kAbsent))
      continue;
    try {
      if (auto operands = laid_out(*node); !operands.empty()) candidates[node] = std::move(operands);
    } catch (const Undetermined&) {
      continue;
    }
  }
  // A node that reads a value in some other role needs it as it is.
  const auto reads_as_laid_out = [&](const Node* node, ValueId id) {
    const auto found = candidates.find(node);
    const auto is_it = [&](std::size_t i) { return node->inputs[i] == id; };
    return found != candidates.end() &&
           std::ranges::count_if(found->second, is_it) == std::ranges::count(node->inputs, id);
  };
  std::vector<Region> regions;
  HashSet<const Node*> placed;
  for (const Node* start : graph.nodes) {
    if (!candidates.contains(start) || !placed.insert(start).second) continue;
    Region& region = regions.emplace_back(Region{.nodes = {start}});
    const auto join = [&](const Node* node) {
      if (placed.insert(node).second) region.nodes.push_back(node);
    };
    for (std::size_t next = 0; next < region.nodes.size(); ++next) {
      const Node& node = *region.nodes[next];
      for (const std::size_t i : candidates.at(&node)) {
        if (candidates.contains(rw.model[node.inputs[i]].producer)) join(rw.model[node.inputs[i]].producer);
      }
      for (const ValueId id : node.outputs) {
        for (const Node* reader : rw.local_readers(id)) {
          if (reads_as_laid_out(reader, id)) join(reader);
        }
      }
    }
    region.members.insert(region.nodes.begin(), region.nodes.end());
    HashSet<ValueId> entered;
    for (const Node* node : region.nodes) {
      for (const std::size_t i : candidates.at(node)) {
        const ValueId id = node->inputs[i];
        const bool is_outside = !region.members.contains(rw.model[id].producer) && rw.weights(id) == nullptr;
        if (is_outside && entered.insert(id).second) region.entries.push_back(id);
      }
      for (const ValueId id : node->outputs) {
        if (!outside_readers(rw, region, id).empty()) region.exits.push_back(id);
      }
    }
  }
  return regions;
}

void wrap_region(Rewriter& rw, const Region& region, const LaidOut& laid_out, const Convert& enter,
                 const std::function<ValueId(ValueId fresh, ValueId old)>& leave) {
  std::vector<SmallVector<std::size_t>> operands;
  for (const Node* node : region.nodes) operands.push_back(laid_out(*node));
  HashMap<ValueId, ValueId> converted;
  for (const Node* node : region.nodes) {
    for (std::size_t i = 0; i < node->outputs.size(); ++i) {
      const ValueId old = node->outputs[i];
      converted[old] = rw.renew_output(*node, i);
      // Those that nothing reads go again.
      leave(converted[old], old);
      rw.insert_drafts(old);
    }
  }
  for (std::size_t n = 0; n < region.nodes.size(); ++n) {
    for (const std::size_t i : operands[n]) {
      const ValueId id = region.nodes[n]->inputs[i];
      if (!converted.contains(id)) {
        converted[id] = enter(id);
        rw.insert_drafts();
      }
      rw.set_input(*region.nodes[n], i, converted[id]);
    }
  }
}

}  // namespace slicewise::rewrite

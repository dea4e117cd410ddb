// The work that proofs may take, shared so that one hard node cannot starve the rest. A step is some 25 ns.
#pragma once

#include "dim/algebra/context.h"

namespace slicewise {

/// What the hard nodes of a model may take together: a second or two.
inline constexpr std::int64_t kStepsPerModel = 60'000'000;

class Budget {
 public:
  explicit Budget(Context& context) : context_(context) { context.steps_left = kStepsPerModel; }

  void add_nodes(std::size_t count) { reserve_ += kReservePerNode * static_cast<std::int64_t>(count); }
  /// What is left for hard nodes.
  std::int64_t spare() const { return spare_; }
  /// Whether a node has taken more than its least share since the last call.
  bool take_was_slow() { return std::exchange(was_slow_, false); }
  /// Without steps left, a rule goes on unaided by proofs. Past this point it does not run at all.
  bool is_exhausted() const { return reserve_ < 0 || context_.steps_left < -kBaseReserve; }

  /// Gives the context one node's steps while it lives.
  class Share {
   public:
    explicit Share(Budget& budget)
        : budget_(budget), granted_(budget.grant()), outer_(std::exchange(budget.context_.steps_left, granted_)) {}
    ~Share() { budget_.charge(granted_ - std::exchange(budget_.context_.steps_left, outer_)); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    bool ran_out() const { return budget_.context_.steps_left < 0; }

   private:
    Budget& budget_;
    std::int64_t granted_;
    std::int64_t outer_;
  };

 private:
  /// Every node may take this much, whatever the others took. It is enough for a few proofs.
  static constexpr std::int64_t kLeastShare = 20'000;
  static constexpr std::int64_t kLargestShare = kStepsPerModel / 12;
  /// The reserve pays the least shares. Few nodes need theirs, so only a file made to be slow empties it.
  static constexpr std::int64_t kBaseReserve = kStepsPerModel / 2;
  static constexpr std::int64_t kReservePerNode = 1000;

  std::int64_t grant() const { return reserve_ < 0 ? -1 : kLeastShare + std::min(spare_, kLargestShare); }

  void charge(std::int64_t spent) {
    const std::int64_t from_spare = std::clamp<std::int64_t>(spent - kLeastShare, 0, spare_);
    was_slow_ |= spent > kLeastShare;
    spare_ -= from_spare;
    reserve_ -= spent - from_spare;
  }

  Context& context_;
  std::int64_t spare_ = kStepsPerModel;
  std::int64_t reserve_ = kBaseReserve;
  bool was_slow_ = false;
};

}  // namespace slicewise

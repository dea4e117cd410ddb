// The state of one check, shared by check.cpp, check_sizes.cpp and check_items.cpp.
#pragma once

#include "analysis/requirements.h"
#include "analysis/sizes.h"
#include "infer/inference.h"
#include "slicewise/check.h"

namespace slicewise {

class Checker {
 public:
  Checker(Model& model, const Options& options);
  CheckReport run(const Profile& profile, std::span<const std::string> independent);

 private:
  const Inferred& general() const { return general_->result(); }

  // In check.cpp: what holds at every size.
  void check_sizes(const Profile& profile);
  void add_invalid(const Inferred* inferred);
  void study_general();
  void add_hazards(const Inferred& inferred);
  void add_undecided(const Inferred& inferred);
  void add_unknown_operators(const Inferred& inferred, const Graph& root);
  void note_undecided(const std::string& message);

  // In check_sizes.cpp: the given sizes, and the profile.
  Sizes sizes_of(const Options& options, const std::function<void(const std::string&)>& on_conflict = nullptr);
  std::vector<std::string> excuses(std::span<const Requirement> left) const;
  void try_sizes(const Options& options, const std::string& kind, std::string_view where);
  void check_profile(const Profile& profile);
  void check_inside(const Box& box);
  std::string why_open(const Clause& clause, const Box& box) const;

  // In check_items.cpp: the batch.
  void check_independence(std::span<const std::string> texts);
  void warn_of_pinned_dims();

  Model& model_;
  const Options& given_;
  Options as_stored_;
  std::optional<Inference> general_;  // Of the model as it is stored, without the given sizes.
  Symbols symbols_;
  std::vector<Demand> demands_;
  std::vector<Clause> clauses_;  // The demands and the assumptions.
  bool is_validated_ = false;
  HashSet<std::string> unknown_operators_;
  HashSet<std::string> noted_;
  CheckReport report_;
};

}  // namespace slicewise

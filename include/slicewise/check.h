// Whether a model can run at given sizes, and whether it is portable.
#pragma once

#include "slicewise/model.h"

namespace slicewise {

/// A TensorRT optimisation profile, each part written like `Options::input_shapes`.
struct Profile {
  std::vector<std::string> min_shapes;
  std::vector<std::string> opt_shapes;
  std::vector<std::string> max_shapes;
};

struct Fault {
  std::string kind;  ///< "invalid", "cannot-run", "profile", "stored-shape", "hazard" or "mixes-items".
  std::string message;
  Sizes sizes{};                 ///< At which it shows.
  std::vector<Sizes> nearest{};  ///< Sizes near those that meet the requirements.
};

struct CheckReport {
  std::vector<Requirement> requirements;
  std::vector<Fault> faults;
  Sizes sizes;  ///< Those that were given.
  /// What could be neither proven nor refuted, each with why.
  std::vector<std::string> undecided;
  /// What is odd but no fault.
  std::vector<std::string> warnings;
  /// The input axes, as "NAME:AXIS", whose items were proven independent.
  std::vector<std::string> independent;

  /// No faults, and nothing undecided.
  bool ok() const { return faults.empty() && undecided.empty(); }
  std::string summary() const;
  std::string json() const;
};

/// Sizes come from `options.set` and `options.input_shapes`. `independent` has input axes, as "NAME:AXIS", whose
/// items must not affect each other. Both throw only for a bad argument, or a model that is unreadable or malformed.
CheckReport check_file(const std::filesystem::path& path, const Options& options = {}, const Profile& profile = {},
                       const std::vector<std::string>& independent = {});
CheckReport check_bytes(std::string_view bytes, const Options& options = {}, const Profile& profile = {},
                        const std::vector<std::string>& independent = {});

}  // namespace slicewise

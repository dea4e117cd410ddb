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
  std::string kind;  ///< "invalid", "cannot-run", "profile", "stored-shape" or "hazard".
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

  /// No faults, and nothing undecided.
  bool ok() const { return faults.empty() && undecided.empty(); }
  std::string summary() const;
  std::string json() const;
};

/// Sizes come from `options.set` and `options.input_shapes`. Both throw only if the model cannot be read or is
/// malformed.
CheckReport check_file(const std::filesystem::path& path, const Options& options = {}, const Profile& profile = {});
CheckReport check_bytes(std::string_view bytes, const Options& options = {}, const Profile& profile = {});

}  // namespace slicewise

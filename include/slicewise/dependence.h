// What a slice of a tensor reads of the model's inputs.
#pragma once

#include "slicewise/window.h"

namespace slicewise {

/// Away from the edges, index i of a tensor's axis reads at most `size` elements of an input's axis. They start at
/// `i*stride/upsampling - padding`. Where the model upsamples, the window moves in jumps, and that holds for index 0.
struct ReceptiveField {
  std::size_t axis = 0;  ///< Of the input.
  std::size_t tensor_axis = 0;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t upsampling = 1;
  std::int64_t padding = 0;
};

struct InputPart {
  struct Axis {
    Dim start;
    Dim stop;
    bool is_whole = false;
    std::string widened_by{};  ///< The node that reads all of the axis, if one does.
  };

  std::string name;
  bool has_default = false;
  std::vector<Axis> axes{};  ///< Empty if the rank is unknown.
  /// On each axis along which the model slides a window or changes the scale.
  std::vector<ReceptiveField> fields{};

  /// As "[:, :, max(i - 1, 0):i + 2]".
  std::string key() const;
};

/// No element outside these parts can change the slice. Its dims are valid while the Analysis lives.
struct Dependence {
  std::string subject;
  std::vector<InputPart> inputs{};    ///< Those whose elements are read.
  std::vector<std::string> unread{};  ///< The others. Their sizes may still matter.
};

std::string to_text(const Dependence& dependence);
std::string to_json(const Dependence& dependence);

}  // namespace slicewise

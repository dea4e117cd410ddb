// Tensors whose elements are in files beside the model.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "ir/graph.h"
#include "formats/onnx/files.h"

namespace slicewise::onnx {

/// Data files that have another name beside the output: the old name, then the new.
using Relocations = std::map<std::string_view, std::string>;

/// Reads the tensors small enough to be shapes, where their files exist.
/// Throws InputError for a path that leaves the model's folder.
void read_small_external_data(const Source& source, Model& model);

/// A model's data files, as they were when it was read.
class DataFiles {
 public:
  DataFiles() = default;
  DataFiles(const Source& source, const Model& model);

  /// Throws InputError if one has changed, so that the model no longer describes it.
  void require_unchanged() const;
  /// Copies them beside `output`, unless they are there already, and calls `write`. If that fails, the copies go.
  /// Throws InputError if the output would replace a model's weights, or run on another's.
  void accompany(const std::filesystem::path& output, const std::function<void(const Relocations&)>& write) const;

 private:
  struct File {
    std::optional<std::filesystem::path> path;  ///< Absent if it was not found.
    Stamp stamp;
  };

  void refuse_clashes(const std::filesystem::path& output) const;

  std::filesystem::path folder_;  ///< Empty if the model came from no file.
  std::map<std::string_view, File> files_;
};

}  // namespace slicewise::onnx

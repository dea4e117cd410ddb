// The files that people pass by mistake, known by their first bytes.
#include <array>

#include "formats/onnx/read.h"

namespace slicewise::onnx {

std::optional<std::string_view> recognize_other_format(std::string_view bytes) {
  using namespace std::string_view_literals;
  struct Signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view description;
  };
  static constexpr std::array<Signature, 14> kSignatures{{
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the model with 'git lfs pull'"},
      {0, "PK\x03\x04", "a ZIP archive, such as a PyTorch .pt checkpoint; export the model to ONNX first"},
      {0, "\x80\x02", "a Python pickle, such as an old PyTorch .pt checkpoint; export the model to ONNX first"},
      {0, "\x80\x04\x95", "a Python pickle; export the model to ONNX first"},
      {0, "\x80\x05\x95", "a Python pickle; export the model to ONNX first"},
      {4, "TFL3", "a TensorFlow Lite (.tflite) model; convert it to ONNX first"},
      {4, "ORTM", "an onnxruntime .ort model; use the .onnx file that it came from"},
      {4, "\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph; export the model to ONNX first"},
      {0, "GGUF", "a GGUF file, which holds weights but no graph"},
      {0, "\x89HDF", "an HDF5 file, such as a Keras .h5 model; convert it to ONNX first"},
      {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
      {0, "<!", "a web page; the download probably failed"},
      {0, "<html", "a web page; the download probably failed"},
      {0, "ir_version", "ONNX in text form; save it as binary with onnx.save"},
  }};
  for (const auto& [offset, magic, description] : kSignatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(magic)) return description;
  }
  return std::nullopt;
}

}  // namespace slicewise::onnx

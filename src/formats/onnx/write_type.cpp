#include "formats/onnx/write.h"

namespace slicewise::onnx {
namespace {

// New fields, then the old message's other fields.
template <class Add>
std::string update(std::string_view old, std::initializer_list<Tag> replaced, const Add& add) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  add(writer);
  for_each_field(old, [&](const Field& field) {
    if (!contains(replaced, field.tag)) bytes += field.whole;
  });
  return bytes;
}

std::string write_shape(std::span<const Extent> shape, std::string_view old) {
  std::vector<std::string_view> old_dims;
  for_each_field(old, [&](const Field& field) {
    if (field.tag == shape_field::Dim) old_dims.push_back(field.payload);
  });
  if (old_dims.size() != shape.size()) old_dims.assign(shape.size(), {});
  return update(old, {shape_field::Dim}, [&](protozero::pbf_writer& dims) {
    for (std::size_t i = 0; i < shape.size(); ++i) {
      dims.add_message(shape_field::Dim,
                       update(old_dims[i], {dim_field::Value, dim_field::Param}, [&](protozero::pbf_writer& dim) {
                         if (shape[i].size >= 0) dim.add_int64(dim_field::Value, shape[i].size);
                         if (!shape[i].name.empty())
                           dim.add_string(dim_field::Param, shape[i].name.data(), shape[i].name.size());
                       }));
    }
  });
}

// The outermost layer of a container's type, and what it holds.
std::pair<Tag, Container> unwrap(Container container) {
  switch (container) {
    case Container::Sequence: return {type_field::Sequence, Container::Tensor};
    case Container::SequenceOfMaps: return {type_field::Sequence, Container::Map};
    case Container::Map: return {type_field::Map, Container::Tensor};
    case Container::Optional: return {type_field::Optional, Container::Tensor};
    case Container::OptionalSequence: return {type_field::Optional, Container::Sequence};
    default: return {type_field::Tensor, Container::Tensor};
  }
}

std::string write_layer(const ValueType& type, Tag layer, Container inside, std::string_view old) {
  ValueType element = type;
  element.container = inside;
  if (layer == type_field::Tensor) {
    return update(old, {tensor_type_field::ElementType, tensor_type_field::Shape}, [&](protozero::pbf_writer& writer) {
      writer.add_int32(tensor_type_field::ElementType, static_cast<int>(type.dtype));
      if (!type.shape) return;
      writer.add_message(tensor_type_field::Shape,
                         write_shape(*type.shape, find_field(old, tensor_type_field::Shape).payload));
    });
  }
  const Tag slot = layer == type_field::Map ? Tag{map_field::ValueType} : Tag{container_field::Element};
  return update(old, {map_field::KeyType, slot}, [&](protozero::pbf_writer& writer) {
    if (layer == type_field::Map) writer.add_int32(map_field::KeyType, static_cast<int>(type.key));
    writer.add_message(slot, write_type(element, find_field(old, slot).payload));
  });
}

}  // namespace

std::string write_type(const ValueType& type, std::string_view old) {
  using namespace type_field;
  const auto [layer, inside] = unwrap(type.container);
  const std::string body = write_layer(type, layer, inside, find_field(old, layer).payload);
  return update(old, {Tensor, Sequence, Map, Opaque, SparseTensor, Optional},
                [&, tag = layer](protozero::pbf_writer& writer) { writer.add_message(tag, body); });
}

}  // namespace slicewise::onnx

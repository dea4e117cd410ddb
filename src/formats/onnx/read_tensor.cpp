// Tensors and types.
#include "formats/onnx/read.h"
#include "formats/onnx/varints.h"
#include "formats/onnx/wire.h"
#include "support/text.h"

namespace slicewise::onnx {
namespace {

// Bounds recursion. Real types nest two or three deep.
constexpr int kMaxTypeDepth = 32;

using Sizes = SmallVector<std::int64_t>;

void add_dims(const Field& field, Sizes& dims) {
  for_each_varint(field, [&](std::int64_t dim) {
    if (dim < 0) fail<ModelError>("a tensor has the negative dim {}", dim);
    if (dims.size() == kMaxRank) fail("a tensor has more than {} dims", kMaxRank);
    dims.push_back(dim);
  });
}

// Floats that a writer did not pack into one field.
std::string_view join_floats(const Literal& literal, Arena& arena) {
  std::string bytes;
  for_each_field(literal.record, [&](const Field& field) {
    if (field.tag == tensor_field::Floats || field.tag == tensor_field::Doubles) bytes += field.payload;
  });
  return arena.copy_text(bytes);
}

void check_size(const Literal& literal, std::string_view name, std::int64_t strings) {
  const auto refuse = [&](std::size_t held, std::string_view unit) {
    fail<ModelError>("tensor {} is {}[{}] but holds {}", quote(name), name_of(literal.dtype), join(literal.dims),
                     counted(held, unit));
  };
  if (literal.dtype == DType::Undefined) fail<ModelError>("tensor {} has no element type", quote(name));
  if (literal.dtype == DType::String && strings != literal.count()) refuse(static_cast<std::size_t>(strings), "string");
  if (!literal.bytes) return;
  const Wide expected = (Wide{literal.count()} * bits_of(literal.dtype) + 7) / 8;
  if (expected != Wide{literal.bytes->size()}) refuse(literal.bytes->size(), "byte");
}

std::span<const Extent> read_shape(std::string_view record, Arena& arena) {
  SmallVector<Extent> shape;
  for_each_field(record, [&](const Field& dim) {
    if (dim.tag != shape_field::Dim) return;
    if (shape.size() == kMaxRank) fail("a declared shape has more than {} dims", kMaxRank);
    Extent& extent = shape.emplace_back();
    for_each_field(dim.bytes(), [&](const Field& field) {
      if (field.tag == dim_field::Value) extent = {std::max<std::int64_t>(field.number, -1), {}};
      if (field.tag == dim_field::Param) extent = {-1, field.bytes()};
    });
  });
  return arena.copy<Extent>(shape);
}

Container wrap(Tag outer, Container inner) {
  using enum Container;
  if (outer == type_field::Map) return inner == Tensor ? Map : Other;
  if (outer == type_field::Sequence) return inner == Tensor ? Sequence : (inner == Map ? SequenceOfMaps : Other);
  return inner == Tensor ? Optional : (inner == Sequence ? OptionalSequence : Other);
}

ValueType read_nested_type(std::string_view record, Arena& arena, int depth) {
  if (depth > kMaxTypeDepth) fail("a type nests more than {} deep", kMaxTypeDepth);
  ValueType type;
  for_each_field(record, [&](const Field& field) {
    if (field.tag == type_field::Tensor) {
      for_each_field(field.bytes(), [&](const Field& part) {
        if (part.tag == tensor_type_field::ElementType) type.dtype = to_dtype(part.number);
        if (part.tag == tensor_type_field::Shape) type.shape = read_shape(part.bytes(), arena);
      });
    } else if (field.tag == type_field::Sequence || field.tag == type_field::Optional || field.tag == type_field::Map) {
      const bool is_map = field.tag == type_field::Map;
      const Tag inner = is_map ? Tag{map_field::ValueType} : Tag{container_field::Element};
      type = read_nested_type(find_field(field.bytes(), inner).payload, arena, depth + 1);
      type.container = wrap(field.tag, type.container);
      if (is_map) type.key = to_dtype(find_field(field.bytes(), map_field::KeyType).number);
    } else if (field.tag == type_field::Opaque || field.tag == type_field::SparseTensor) {
      type.container = Container::Other;
    }
  });
  return type;
}

}  // namespace

NamedLiteral read_tensor(std::string_view record, Model& model) {
  Literal& literal = *model.arena.make(Literal{.record = record});
  std::string_view name;
  std::string_view location;
  Sizes dims;
  std::int64_t strings = 0;
  int float_fields = 0;
  bool is_external = false;
  for_each_field(record, [&](const Field& field) {
    switch (field.tag) {
      case tensor_field::Dims: add_dims(field, dims); break;
      case tensor_field::DataType: literal.dtype = to_dtype(field.number); break;
      case tensor_field::Name: name = field.bytes(); break;
      case tensor_field::Strings: ++strings; break;
      case tensor_field::Floats:
      case tensor_field::Doubles: ++float_fields; [[fallthrough]];
      case tensor_field::Raw: literal.bytes = field.payload.empty() ? literal.bytes : field.payload; break;
      case tensor_field::DataLocation: is_external = field.number == kExternalLocation; break;
      case tensor_field::ExternalData:
        if (find_field(field.bytes(), entry_field::Key).payload == "location") {
          location = find_field(field.bytes(), entry_field::Value).payload;
        }
        break;
      default: break;
    }
  });
  literal.dims = model.arena.copy<std::int64_t>(dims);
  if (is_external) {
    if (location.empty()) fail<ModelError>("tensor {} has external data but names no file", quote(name));
    literal.location = model.arena.copy_text(location);
    literal.bytes.reset();
    model.external_literals.push_back(&literal);
  } else if (bits_of(literal.dtype) == 0) {
    literal.bytes.reset();
  } else if (bits_of(literal.dtype) == 6) {
    read_six_bit_floats(literal, model);
  } else if (float_fields > 1) {
    literal.bytes = join_floats(literal, model.arena);
  } else if (!literal.bytes) {
    read_varints(literal, model);
  }
  check_size(literal, name, strings);
  return {name, &literal};
}

NamedLiteral read_sparse_tensor(std::string_view record, Model& model) {
  const NamedLiteral values = read_tensor(find_field(record, sparse_field::Values).payload, model);
  const Literal* indices = nullptr;
  Sizes dims;
  for_each_field(record, [&](const Field& field) {
    if (field.tag == sparse_field::Dims) add_dims(field, dims);
    if (field.tag == sparse_field::Indices) indices = read_tensor(field.bytes(), model).literal;
  });
  Literal dense{.dtype = values.literal->dtype,
                .is_sparse = true,
                .dims = model.arena.copy<std::int64_t>(dims),
                .record = record};

  // A small one may be a shape, so it is spelled out.
  constexpr std::int64_t kLargestFilled = 256;
  const auto width = static_cast<std::size_t>(bits_of(dense.dtype) / 8);
  if (dense.count() <= kLargestFilled && width > 0 && values.literal->bytes && indices != nullptr && indices->bytes) {
    const auto stored = static_cast<std::size_t>(values.literal->count());
    const std::size_t coordinates = indices->dims.size() == 2 ? dims.size() : 1;
    if (indices->dtype != DType::Int64 || static_cast<std::size_t>(indices->count()) != stored * coordinates) {
      fail<ModelError>("sparse tensor {} has indices that do not match its values", quote(values.name));
    }
    std::string bytes(static_cast<std::size_t>(dense.count()) * width, '\0');
    for (std::size_t i = 0; i < stored; ++i) {
      std::int64_t flat = 0;
      for (std::size_t axis = 0; axis < coordinates; ++axis) {
        const std::int64_t limit = coordinates == 1 ? dense.count() : dims[axis];
        const std::int64_t index = indices->integer_at(i * coordinates + axis);
        if (index < 0 || index >= limit || dense.count() == 0) {
          fail<ModelError>("sparse tensor {} has the index {}, outside its dims", quote(values.name), index);
        }
        flat = flat * limit + index;
      }
      bytes.replace(static_cast<std::size_t>(flat) * width, width, values.literal->bytes->substr(i * width, width));
    }
    dense.bytes = model.arena.copy_text(bytes);
  }
  return {values.name, model.arena.make(dense)};
}

ValueType read_type(std::string_view record, Arena& arena) { return read_nested_type(record, arena, 0); }

}  // namespace slicewise::onnx

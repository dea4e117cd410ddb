// The field numbers of ONNX's messages, and a walk over a message's fields.
#pragma once

#include <protozero/pbf_reader.hpp>

#include <string_view>

namespace slicewise::onnx {

using Tag = protozero::pbf_tag_type;

// clang-format off
namespace model_field { enum : Tag { IrVersion = 1, Graph = 7, OpsetImport = 8, Metadata = 14, Function = 25 }; }
namespace opset_field { enum : Tag { Domain = 1, Version = 2 }; }
namespace entry_field { enum : Tag { Key = 1, Value = 2 }; }
namespace graph_field { enum : Tag { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12, ValueInfo = 13, SparseInitializer = 15 }; }
namespace function_field { enum : Tag { Name = 1, Input = 4, Output = 5, Attribute = 6, Node = 7, OpsetImport = 9, Domain = 10, Default = 11, ValueInfo = 12, Overload = 13 }; }
namespace node_field { enum : Tag { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5, Domain = 7, Overload = 8 }; }
namespace attribute_field { enum : Tag { Name = 1, Float = 2, Int = 3, String = 4, Tensor = 5, Graph = 6, Floats = 7, Ints = 8, Strings = 9, TypeProto = 14, Type = 20, Reference = 21, SparseTensor = 22 }; }
namespace tensor_field { enum : Tag { Dims = 1, DataType = 2, Floats = 4, Int32s = 5, Strings = 6, Int64s = 7, Name = 8, Raw = 9, Doubles = 10, Uint64s = 11, ExternalData = 13, DataLocation = 14 }; }
namespace sparse_field { enum : Tag { Values = 1, Indices = 2, Dims = 3 }; }
namespace value_info_field { enum : Tag { Name = 1, Type = 2 }; }
namespace type_field { enum : Tag { Tensor = 1, Sequence = 4, Map = 5, Opaque = 7, SparseTensor = 8, Optional = 9 }; }
namespace tensor_type_field { enum : Tag { ElementType = 1, Shape = 2 }; }
namespace container_field { enum : Tag { Element = 1 }; }
namespace map_field { enum : Tag { KeyType = 1, ValueType = 2 }; }
namespace shape_field { enum : Tag { Dim = 1 }; }
namespace dim_field { enum : Tag { Value = 1, Param = 2 }; }
// clang-format on

/// The value of a tensor's DataLocation that means a file of its own.
inline constexpr std::int64_t kExternalLocation = 1;

struct Field {
  Tag tag = 0;
  protozero::pbf_wire_type wire_type = protozero::pbf_wire_type::unknown;
  std::int64_t number = 0;   ///< Of a varint.
  std::string_view payload;  ///< Of any other.
  std::string_view whole;    ///< With its tag and length.

  bool is_varint() const { return wire_type == protozero::pbf_wire_type::varint; }
  std::string_view bytes() const {
    if (wire_type != protozero::pbf_wire_type::length_delimited) throw protozero::unknown_pbf_wire_type_exception();
    return payload;
  }
};

/// Removes the first field from a message that is not empty. Throws a protozero::exception if there is none.
[[gnu::always_inline]] inline Field take_field(std::string_view& message) {
  protozero::pbf_reader reader(message.data(), message.size());
  const auto position = [&] { return message.end() - reader.length(); };
  reader.next();
  Field field{reader.tag(), reader.wire_type()};
  const char* end = position();
  if (field.wire_type == protozero::pbf_wire_type::length_delimited) {
    // Not get_view(): it cuts a length to 32 bits, and so would accept a damaged one.
    const std::uint64_t length = protozero::decode_varint(&end, message.end());
    if (length > static_cast<std::uint64_t>(message.end() - end)) throw protozero::end_of_buffer_exception();
    field.payload = {end, length};
    end += length;
  } else if (field.is_varint()) {
    field.number = reader.get_int64();
    end = position();
  } else {
    reader.skip();
    field.payload = {end, position()};
    end = position();
  }
  field.whole = {message.begin(), end};
  message = {end, message.end()};
  return field;
}

/// Throws a protozero::exception if the bytes are no message.
template <class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  while (!message.empty()) visit(take_field(message));
}

/// A repeated integer comes packed or one to a field.
template <class Visit>
void for_each_varint(const Field& field, const Visit& visit) {
  if (field.is_varint()) return visit(field.number);
  const std::string_view packed = field.bytes();
  for (const char* at = packed.begin(); at != packed.end();) {
    visit(static_cast<std::int64_t>(protozero::decode_varint(&at, packed.end())));
  }
}

/// What a whole field holds, without its tag and length.
inline std::string_view payload_of(std::string_view whole) {
  std::string_view payload;
  for_each_field(whole, [&](const Field& field) { payload = field.bytes(); });
  return payload;
}

/// The last field with this tag, or an empty one.
inline Field find_field(std::string_view message, Tag tag) {
  Field found;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

/// A key and its value.
inline std::pair<std::string_view, std::string_view> read_entry(std::string_view record) {
  return {find_field(record, entry_field::Key).payload, find_field(record, entry_field::Value).payload};
}

/// ONNX's own domain has two spellings.
inline std::string_view plain_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

}  // namespace slicewise::onnx

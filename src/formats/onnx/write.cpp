#include "formats/onnx/write.h"

#include "support/progress.h"
#include "support/text.h"

namespace slicewise::onnx {
namespace {

class Writer {
 public:
  Writer(const Model& model, const Relocations& relocations, Arena& arena)
      : model_(model), relocations_(relocations), arena_(arena) {}

  Rope write() {
    Rope out(arena_);
    auto function = model_.functions.begin();
    auto entry = model_.metadata.begin();
    for_each_field(model_.record, [&](const Field& field) {
      if (field.tag == model_field::Graph) {
        out.add_message(field.tag, write_graph(*model_.main));
      } else if (field.tag == model_field::Function) {
        out.add_message(field.tag, write_function(*(function++)->body));
      } else if (field.tag != model_field::Metadata) {
        out.refer(field.whole);
      } else if (entry != model_.metadata.end() && *entry == read_entry(field.payload)) {
        out.refer(field.whole);
        ++entry;
      }
    });
    for (; entry != model_.metadata.end(); ++entry) out.add_pair(model_field::Metadata, entry->first, entry->second);
    if (out.size() > kLargestMessage && model_.record.size() <= kLargestMessage) {
      fail("with its shapes the model passes 2 GiB, which no ONNX file may; move its weights to external data");
    }
    return out;
  }

 private:
  static std::pair<std::string_view, std::string_view> read_entry(std::string_view record) {
    return {find_field(record, entry_field::Key).payload, find_field(record, entry_field::Value).payload};
  }

  static void keep_fields(Rope& out, std::string_view record, std::initializer_list<Tag> except) {
    for_each_field(record, [&](const Field& field) {
      if (!contains(except, field.tag)) out.refer(field.whole);
    });
  }

  // A tensor's record, with its data file replaced if that has moved, and with `name` if one is given.
  Rope relocate(std::string_view record, bool is_sparse, std::string_view name = {}) {
    Rope out(arena_);
    if (!is_sparse && !name.empty()) out.add_bytes(tensor_field::Name, name);
    for_each_field(record, [&](const Field& field) {
      if (is_sparse && (field.tag == sparse_field::Values || field.tag == sparse_field::Indices)) {
        return out.add_message(field.tag,
                               relocate(field.payload, false, field.tag == sparse_field::Values ? name : ""));
      }
      if (!is_sparse && field.tag == tensor_field::Name && !name.empty()) return;
      if (!is_sparse && field.tag == tensor_field::ExternalData) {
        const auto [key, value] = read_entry(field.payload);
        const auto moved = relocations_.find(value);
        if (key == "location" && moved != relocations_.end()) return out.add_pair(field.tag, key, moved->second);
      }
      out.refer(field.whole);
    });
    return out;
  }

  Rope write_tensor(const Literal& literal, std::string_view name) {
    if (!literal.record.empty()) return relocate(literal.record, literal.is_sparse, name);
    Rope out(arena_);
    for (const std::int64_t dim : literal.dims) out.add_number(tensor_field::Dims, dim);
    out.add_number(tensor_field::DataType, static_cast<std::int64_t>(literal.dtype));
    if (!name.empty()) out.add_bytes(tensor_field::Name, name);
    out.add_bytes(tensor_field::Raw, literal.bytes.value_or(""));
    return out;
  }

  Rope write_attribute(const Attribute& attribute) {
    using namespace attribute_field;
    Rope out(arena_);
    if (attribute.record.empty()) {
      out.add_bytes(Name, attribute.name);
      if (attribute.type == AttributeType::Int) out.add_number(Int, attribute.integer);
      if (attribute.type == AttributeType::Tensor) out.add_message(Tensor, write_tensor(*attribute.literal, {}));
      for (const std::int64_t number : attribute.integers) out.add_number(Ints, number);
      out.add_number(Type, static_cast<std::int64_t>(attribute.type));
    }
    for_each_field(attribute.record, [&](const Field& field) {
      if (field.tag == attribute_field::Graph && attribute.graph != nullptr) {
        out.add_message(field.tag, write_graph(*attribute.graph));
      } else if (!relocations_.empty() && (field.tag == Tensor || field.tag == SparseTensor)) {
        out.add_message(field.tag, relocate(field.payload, field.tag == SparseTensor));
      } else {
        out.refer(field.whole);
      }
    });
    return out;
  }

  void add_node(Rope& out, Tag tag, const Node& node) {
    if (!node.edited && !node.has_subgraphs && relocations_.empty()) return out.refer(node.record);
    using namespace node_field;
    Rope fields(arena_);
    for (const ValueId id : node.inputs) fields.add_bytes(Input, model_[id].name);
    for (const ValueId id : node.outputs) fields.add_bytes(Output, model_[id].name);
    if (!node.name.empty()) fields.add_bytes(Name, node.name);
    fields.add_bytes(OpType, node.op_type);
    for (const auto& attribute : node.attributes) fields.add_message(node_field::Attribute, write_attribute(attribute));
    keep_fields(fields, payload_of(node.record), {Input, Output, Name, OpType, node_field::Attribute});
    out.add_message(tag, fields);
  }

  void add_initializer(Rope& out, const Value& value) {
    const Literal& literal = *value.initializer;
    const Tag tag = literal.is_sparse ? graph_field::SparseInitializer : graph_field::Initializer;
    const bool keeps_name = !literal.field.empty() && literal.name == value.name;
    if (keeps_name && relocations_.empty()) return out.refer(literal.field);
    out.add_message(tag, write_tensor(literal, keeps_name ? "" : value.name));
  }

  // Thousands of tensors share a few types, so each pair of new and old type is encoded once.
  std::string_view encoded_type(const ValueType& type, std::string_view old) {
    auto& encodings = types_[&type];
    const auto found = std::ranges::find(encodings, old, &Encoding::first);
    if (found != encodings.end()) return found->second;
    const std::string_view encoded = type_arena_.copy_text(write_type(type, old));
    if (encodings.size() < kRememberedEncodings) encodings.emplace_back(old, encoded);
    return encoded;
  }

  void add_declaration(Rope& out, Tag tag, const Value& value, const ValueType* type, const Declaration* old) {
    std::string_view encoded;
    extras_.clear();
    if (old != nullptr)
      for_each_field(old->record, [&](const Field& field) {
        if (field.tag == value_info_field::Type) encoded = field.payload;
        if (field.tag != value_info_field::Type && field.tag != value_info_field::Name) extras_ += field.whole;
      });
    if (type != nullptr) encoded = encoded_type(*type, encoded);
    if ((type_bytes_ += encoded.size()) > kMostTypeBytes)
      fail("the shapes would take more than {} MiB to write", kMostTypeBytes >> 20U);
    out.add_pair(tag, value.name, encoded, extras_);
  }

  Rope write_graph(const Graph& graph) {
    using namespace graph_field;
    const auto annotation = [&](ValueId id) { return graph.annotated ? model_[id].annotation : nullptr; };
    Rope out(arena_);
    for (const auto* node : graph.nodes) add_node(out, graph_field::Node, *node);
    for (const std::string_view field : graph.other_fields) out.refer(field);
    for (const ValueId id : graph.initializers) add_initializer(out, model_[id]);
    for (const auto [id, declared] : graph.inputs) add_declaration(out, Input, model_[id], annotation(id), declared);
    for (const auto [id, declared] : graph.listed_initializers) add_declaration(out, Input, model_[id], {}, declared);
    HashSet<ValueId> outputs;
    for (const auto [id, declared] : graph.outputs) {
      add_declaration(out, Output, model_[id], annotation(id), declared);
      outputs.insert(id);
    }
    for_each_value(model_, graph, [&](ValueId id) {
      const Value& value = model_[id];
      if (id % kValuesPerReport == 0) report_progress("encoding", id, model_.value_count());
      // Names lie all over the source; values near each other are written in turn.
      __builtin_prefetch(model_[std::min<ValueId>(id + 8, model_.value_count() - 1)].name.data());
      const bool has_type = value.declared != nullptr || (annotation(id) != nullptr && value.initializer == nullptr);
      if (has_type && !value.is_input && !outputs.contains(id))
        add_declaration(out, ValueInfo, value, annotation(id), value.declared);
    });
    return out;
  }

  Rope write_function(const Graph& body) {
    Rope out(arena_);
    const bool edited = std::ranges::any_of(body.nodes, &Node::edited);
    bool nodes_written = false;
    for_each_field(body.record, [&](const Field& field) {
      if (field.tag != function_field::Node) {
        if (!edited || field.tag != function_field::ValueInfo) out.refer(field.whole);
      } else if (!std::exchange(nodes_written, true)) {
        for (const Node* node : body.nodes) add_node(out, field.tag, *node);
      }
    });
    return out;
  }

  using Encoding = std::pair<std::string_view, std::string_view>;
  static constexpr std::size_t kRememberedEncodings = 8;
  static constexpr ValueId kValuesPerReport = 4096;
  static constexpr std::size_t kLargestMessage = INT32_MAX;
  // Each tensor repeats its dims' text, so a small file could otherwise ask for gigabytes.
  static constexpr std::size_t kMostTypeBytes = 128 << 20;

  const Model& model_;
  const Relocations& relocations_;
  Arena& arena_;
  Arena type_arena_;
  HashMap<const ValueType*, SmallVector<Encoding, 1>> types_;
  std::string extras_;
  std::size_t type_bytes_ = 0;
};

}  // namespace

Rope write_model(const Model& model, const Relocations& relocations, Arena& arena) {
  return Writer(model, relocations, arena).write();
}

}  // namespace slicewise::onnx

#include "analysis/validate.h"

#include "ops/operators.h"
#include "ops/signature.h"

namespace slicewise {
namespace {

// A longer list of types helps nobody.
constexpr std::size_t kMostTypesListed = 8;

// Inputs that are lists. The rules read their elements whatever the rank, but no runtime takes a matrix.
struct ListInputs {
  std::string_view op_type;
  std::size_t first;
  std::size_t last;
};
constexpr auto kListInputs = std::to_array<ListInputs>(
    {{"OneHot", 2, 2},          {"Pad", 3, 3},        {"ReduceMax", 1, 1},     {"ReduceMean", 1, 1},
     {"ReduceMin", 1, 1},       {"ReduceProd", 1, 1}, {"ReduceSum", 1, 1},     {"Reshape", 1, 1},
     {"ReduceL1", 1, 1},        {"ReduceL2", 1, 1},   {"ReduceLogSum", 1, 1},  {"ReduceLogSumExp", 1, 1},
     {"ReduceSumSquare", 1, 1}, {"Squeeze", 1, 1},    {"CenterCropPad", 1, 1}, {"ReverseSequence", 1, 1},
     {"Slice", 1, 4},           {"Tile", 1, 1},       {"Trilu", 1, 1},         {"Unsqueeze", 1, 1}});

// Attributes that a signature calls optional, but of which a runtime needs one. Each names a part of their names.
constexpr auto kNeededAttributes =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"CategoryMapper", "cats_int64s"},
                                                                  {"CategoryMapper", "cats_strings"},
                                                                  {"DictVectorizer", "vocabulary"},
                                                                  {"FeatureVectorizer", "inputdimensions"},
                                                                  {"GRU", "hidden_size"},
                                                                  {"LSTM", "hidden_size"},
                                                                  {"OneHotEncoder", "cats_"},
                                                                  {"RNN", "hidden_size"},
                                                                  {"RegexFullMatch", "pattern"},
                                                                  {"SVMClassifier", "rho"},
                                                                  {"SVMRegressor", "rho"},
                                                                  {"ZipMap", "classlabels_"}});

// Lists of ai.onnx.ml whose names start alike are the columns of one table.
constexpr auto kColumnPrefixes = std::to_array<std::string_view>({"nodes_", "class_", "target_", "leaf_"});

bool is_known(const OperandType& type) { return type.dtype != DType::Undefined && type.container != Container::Other; }

std::string alternatives(const Parameter& parameter) {
  if (parameter.types.size() > kMostTypesListed) return "";
  return ": it takes " + join(parameter.types, ", ", [](const OperandType& type) { return to_string(type); });
}

// "; opset 18 has it", for the nearest version that passes the test.
template <class Has>
std::string other_opset(const Node& node, std::int64_t opset, const Has& has) {
  const auto history = signature_history(node.domain, node.op_type);
  std::string hint;
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (history[i].removed || !has(history[i])) continue;
    if (history[i].since > opset) return text("; it comes with opset {}", history[i].since);
    if (i + 1 < history.size()) hint = text("; it ends with opset {}", history[i + 1].since - 1);
  }
  return hint;
}

class Validator {
 public:
  Validator(const Model& model, const Inferred* inferred)
      : model_(model), inferred_(inferred), types_(model.value_count()) {}

  std::vector<std::string> run() {
    for (const std::string_view name : model_.repeated_initializers)
      add(text("more than one initializer is named {}", quote(name)));
    visit(*model_.main);
    // A function that nothing calls has no types, and no runtime reads its attributes' values.
    is_called_ = false;
    for (const Function& function : model_.functions) {
      if (!function.body->opsets.empty()) visit(*function.body);
    }
    return std::move(faults_);
  }

 private:
  // The operand that first gave a type variable its type.
  struct Binding {
    std::string_view variable;
    ValueId value;
  };
  using Bindings = SmallVector<Binding, 4>;

  void add(const std::string& message) {
    if (seen_.insert(message).second) faults_.push_back(message);
  }
  void add(const Node& node, std::string_view what) { add(text("{} {}", model_.describe(node), what)); }

  OperandType first_type(ValueId id) const {
    const Value& value = model_[id];
    if (value.initializer != nullptr) return {.dtype = value.initializer->dtype};
    if (inferred_ != nullptr && inferred_->reached(*value.graph)) {
      const Tensor& tensor = (*inferred_)[id];
      return {tensor.container, tensor.dtype, tensor.key};
    }
    if (!value.is_input || value.declared == nullptr) return {};
    const ValueType& type = value.declared->type;
    return {type.container, type.dtype, type.key};
  }

  void visit(const Graph& graph) {
    if (is_called_) for_each_value(model_, graph, [&](ValueId id) { types_[id] = first_type(id); });
    for (const Node* node : graph.nodes) {
      check_node(*node, graph.opset(node->domain));
      if (&graph == model_.main && inferred_ != nullptr) check_operand_shapes(*node);
      for_each_subgraph(*node, [&](const Graph& inner) { visit(inner); });
      if (node->callee != nullptr) visit(*node->callee);
    }
  }

  void check_node(const Node& node, std::int64_t opset) {
    if (opset == 0) {
      add(text("the model imports no opset of the domain {}", quote(node.domain.empty() ? "ai.onnx" : node.domain)));
      return;
    }
    const bool is_covered = opset <= newest_opset(node.domain) && (!node.domain.empty() || opset >= kOldestSignedOpset);
    if (!is_covered || node.callee != nullptr || signature_history(node.domain, node.op_type).empty()) return;
    const Signature* signature = find_signature(node.domain, node.op_type, opset);
    if (signature == nullptr) {
      if (is_described_elsewhere(node)) return;
      add(node, text("is not in opset {}{}", opset, other_opset(node, opset, [](const Signature&) { return true; })));
      return;
    }
    check_attributes(node, *signature, opset);
    const bool inputs_fit = check_count(node, node.inputs, signature->inputs, "input", opset);
    const bool outputs_fit = check_count(node, node.outputs, signature->outputs, "output", opset);
    if (inputs_fit && outputs_fit) check_types(node, *signature, opset);
    if (is_called_) check_attribute_sets(node);
    if (node.is("BitCast")) check_bit_cast(node);
    if (node.domain == "ai.onnx.ml" && node.op_type == "LabelEncoder" && opset > 1) check_label_encoder(node);
  }

  void check_attribute_sets(const Node& node) {
    for (const auto& [op_type, part] : kNeededAttributes) {
      const auto matches = [&part = part](const Attribute& each) {
        return each.name.find(part) != std::string_view::npos;
      };
      if (node.op_type == op_type && std::ranges::none_of(node.attributes, matches))
        add(node, text("lacks the attribute '{}', which onnxruntime needs", part));
    }
    if (node.is("Constant") && node.attributes.size() != 1) add(node, "needs exactly one attribute");
    if (node.domain != "ai.onnx.ml") return;
    for (const std::string_view prefix : kColumnPrefixes) {
      const Attribute* first = nullptr;
      for (const Attribute& column : node.attributes) {
        const bool is_list = column.type == AttributeType::Ints && !column.integers.empty();
        if (!is_list || !column.name.starts_with(prefix) || column.name.ends_with("tracks_true")) continue;
        if (first == nullptr) first = &column;
        if (first->integers.size() != column.integers.size())
          add(node, text("has lists {} and {} of different lengths", quote(first->name), quote(column.name)));
      }
    }
  }

  void check_bit_cast(const Node& node) {
    const Attribute* to = node.attribute("to");
    const DType from = types_[node.input(0)].dtype;
    if (to == nullptr || from == DType::Undefined || to->integer < 0 || to->integer > UINT8_MAX) return;
    const DType target = to_dtype(to->integer);
    if (bits_of(from) != bits_of(target))
      add(node, text("needs types of one width, not {} and {}", name_of(from), name_of(target)));
  }

  void check_label_encoder(const Node& node) {
    constexpr auto kKeys = std::to_array<std::pair<std::string_view, DType>>(
        {{"keys_floats", DType::Float}, {"keys_int64s", DType::Int64}, {"keys_strings", DType::String}});
    const DType given = types_[node.input(0)].dtype;
    for (const auto& [name, dtype] : kKeys) {
      if (node.attribute(name) != nullptr && given != DType::Undefined && given != dtype)
        add(node, text("has '{}', but an input of {}", name, name_of(given)));
    }
    for (const std::string_view prefix : {"keys_", "values_"}) {
      if (std::ranges::none_of(node.attributes, [&](const Attribute& each) { return each.name.starts_with(prefix); }))
        add(node, text("lacks an attribute '{}...'", prefix));
    }
  }

  // Only for nodes that always run: a runtime notices these when it reaches them.
  void check_operand_shapes(const Node& node) {
    const auto shape = [&](std::size_t i) { return (*inferred_)[node.input(i)].shape; };
    const auto require_length = [&](std::size_t i, Dim length) {
      if (shape(i).size() == 1 && proves(not_equal(shape(i)[0], length)))
        add(node, text("needs {} elements in input {}, not {}", length, i, shape(i)[0]));
    };
    for (const auto& [op_type, first, last] : kListInputs) {
      for (std::size_t i = first; node.is(op_type) && i <= last; ++i) {
        if (shape(i).size() > 1) add(node, text("needs a list as input {}, not {}", i, shape(i)));
      }
    }
    // Of a constant, ONNX's own inference demands the rank that the text gives.
    const auto require_rank = [&](std::size_t i, std::size_t rank) {
      const Value& value = model_[node.input(i)];
      if (value.initializer != nullptr && !value.is_input && shape(i).size() != rank)
        add(node, text("needs rank {} in input {}, not {}", rank, i, shape(i)));
    };
    if (node.is("Pad")) require_rank(1, 1);
    if (node.is("DFT")) require_rank(1, 0);
    if (node.is("MelWeightMatrix")) {
      require_rank(0, 0);
      require_rank(1, 0);
    }
    if (node.is("ConvTranspose") && shape(0).size() > 2 && !shape(1).empty()) {
      const Attribute* stated = node.attribute("output_shape");
      const std::size_t count = stated != nullptr ? stated->integers.size() : 0;
      if (count > shape(0).size() - 2 && count != shape(0).size()) add(node, "has too many sizes in 'output_shape'");
    }
    if (node.is("Resize") && node.attribute("axes") == nullptr && (*inferred_)[node.input(0)].ranked) {
      const Attribute* mode = node.attribute("coordinate_transformation_mode");
      if (mode != nullptr && mode->text == "tf_crop_and_resize") require_length(1, 2 * shape(0).size());
    }
    if (node.is("OneHot")) require_length(2, 2);
    if (node.is("CumSum")) require_length(1, 1);
    if (node.is("RotaryEmbedding") && shape(1).size() == shape(2).size()) {
      for (std::size_t axis = 0; axis < shape(1).size(); ++axis) {
        if (proves(not_equal(shape(1)[axis], shape(2)[axis]))) add(node, "needs two caches of one shape");
      }
    }
    if (node.is("Trilu")) require_length(1, 1);
    if (node.is("ReverseSequence") && shape(0).size() > 1) {
      const Attribute* axis = node.attribute("batch_axis");
      require_length(1, shape(0)[axis != nullptr && axis->integer == 0 ? 0 : 1]);
    }
  }

  // A name that ONNX took later may be the model's own.
  bool is_described_elsewhere(const Node& node) const {
    if (inferred_ != nullptr && inferred_->has_custom_rule(node)) return true;
    return std::ranges::any_of(model_.functions, [&](const Function& function) {
      return function.domain == node.domain && function.name == node.op_type;
    });
  }

  bool check_count(const Node& node, std::span<const ValueId> operands, const Parameters& parameters,
                   std::string_view noun, std::int64_t opset) {
    const std::size_t count = operands.size();
    if (count < parameters.fewest()) {
      add(node, text("has {}, but needs {} in opset {}", counted(count, noun), parameters.fewest(), opset));
      return false;
    }
    if (count > 0 && parameters.at(count - 1) == nullptr) {
      add(node, text("has {}, but at most {} in opset {}", counted(count, noun), parameters.list.size(), opset));
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_needed = parameters.at(i)->count == Parameter::Count::One;
      if (is_needed && operands[i] == kAbsent) add(node, text("lacks its {} '{}'", noun, parameters.at(i)->name));
    }
    return true;
  }

  void check_attributes(const Node& node, const Signature& signature, std::int64_t opset) {
    for (const AttributeSignature& expected : signature.attributes) {
      if (expected.required && node.attribute(expected.name) == nullptr)
        add(node, text("lacks the attribute '{}'", expected.name));
    }
    for (const Attribute& attribute : node.attributes) {
      const std::string name = quote(attribute.name);
      const AttributeSignature* expected = signature.attribute(attribute.name);
      if (node.attribute(attribute.name) != &attribute) {
        add(node, text("has the attribute {} twice", name));
      } else if (expected == nullptr) {
        // Two underscores mark a tool's private attribute.
        if (signature.takes_other_attributes || attribute.name.starts_with("__")) continue;
        add(node, text("has no attribute {} in opset {}{}", name, opset, hint_for(node, signature, attribute, opset)));
      } else if (attribute.type != expected->type) {
        add(node, text("has {} of type {}, not {}", name, name_of(attribute.type), name_of(expected->type)));
      } else if (is_called_ && !attribute.is_reference) {
        check_value(node, attribute, *expected);
      }
    }
  }

  static std::string hint_for(const Node& node, const Signature& signature, const Attribute& unknown,
                              std::int64_t opset) {
    const auto has_it = [&](const Signature& other) { return other.attribute(unknown.name) != nullptr; };
    if (std::string hint = other_opset(node, opset, has_it); !hint.empty()) return hint;
    std::vector<std::string_view> names;
    for (const AttributeSignature& each : signature.attributes) names.push_back(each.name);
    return suggest(unknown.name, names);
  }

  void check_value(const Node& node, const Attribute& attribute, const AttributeSignature& expected) {
    const bool is_number = attribute.type == AttributeType::Int;
    const std::string value = is_number ? std::to_string(attribute.integer) : std::string(attribute.text);
    // An empty auto_pad runs as NOTSET.
    const bool is_default = value.empty() && attribute.name == "auto_pad";
    if (!expected.choices.empty() && !is_default && !contains(expected.choices, value))
      add(node, text("has '{}' = {}, not one of {}", expected.name, quote(value), join(expected.choices)));
    if (!expected.least) return;
    for (const std::int64_t number : is_number ? std::span(&attribute.integer, 1) : attribute.integers) {
      if (number < *expected.least)
        add(node, text("has {} in '{}', which must be at least {}", number, expected.name, *expected.least));
    }
  }

  void check_types(const Node& node, const Signature& signature, std::int64_t opset) {
    Bindings bindings;
    bool is_sound = true;
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      is_sound &= check_operand(node, node.inputs[i], *signature.inputs.at(i), bindings, opset);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      const Parameter& parameter = *signature.outputs.at(i);
      if (id == kAbsent) continue;
      if (!is_sound) {
        // One wrong type is one fault, however far it spreads.
        types_[id] = {};
      } else if (is_known(types_[id])) {
        check_operand(node, id, parameter, bindings, opset);
      } else if (const Binding* bound = find_binding(bindings, parameter)) {
        types_[id] = types_[bound->value];
      } else if (parameter.types.size() == 1 && is_called_) {
        types_[id] = parameter.types[0];
      }
    }
  }

  static const Binding* find_binding(const Bindings& bindings, const Parameter& parameter) {
    const auto found = std::find_if(bindings.begin(), bindings.end(),
                                    [&](const Binding& each) { return each.variable == parameter.variable; });
    return found != bindings.end() ? &*found : nullptr;
  }

  bool check_operand(const Node& node, ValueId id, const Parameter& parameter, Bindings& bindings, std::int64_t opset) {
    const OperandType& type = types_[id];
    if (!is_known(type)) return true;
    if (!parameter.takes(type)) {
      add(node, text("cannot have {} {} as '{}' in opset {}{}", to_string(type), quote(model_[id].name), parameter.name,
                     opset, alternatives(parameter)));
      return false;
    }
    const Binding* bound = find_binding(bindings, parameter);
    if (bound == nullptr && !parameter.variable.empty()) bindings.push_back({parameter.variable, id});
    if (bound == nullptr || types_[bound->value] == type) return true;
    add(node, text("needs one type for {} and {}, but they are {} and {}", quote(model_[bound->value].name),
                   quote(model_[id].name), to_string(types_[bound->value]), to_string(type)));
    return false;
  }

  const Model& model_;
  const Inferred* inferred_;
  std::vector<OperandType> types_;
  bool is_called_ = true;
  HashSet<std::string> seen_;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> validate(const Model& model, const Inferred* inferred) {
  return Validator(model, inferred).run();
}

}  // namespace slicewise

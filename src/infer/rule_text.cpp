// One-line rules: OP(INPUT[PATTERN], ...) -> [DTYPE][DIMS], ... [where CONDITION, ...]
#include "dim/algebra/context.h"
#include "dim/text/format.h"
#include "dim/text/parse.h"
#include "dim/text/print.h"
#include "infer/custom_rules.h"

namespace slicewise {
namespace {

using Words = std::vector<std::string>;

// "name[dims]", "name" or "[dims]".
struct Part {
  std::string name;
  std::optional<Words> dims;

  bool has_rest() const { return dims && contains(*dims, "..."); }
  bool fits(std::size_t rank) const { return !dims || (has_rest() ? rank + 1 >= dims->size() : rank == dims->size()); }
};

struct Line {
  std::string source;
  std::string op;
  std::vector<Part> inputs;
  std::vector<Part> outputs;
  Words conditions;
};

Words split_list(std::string_view list) {
  const auto parts = split_outside_brackets(list, ',');
  return {parts.begin(), parts.end() - std::ptrdiff_t{parts.back().empty()}};
}

std::vector<Part> parse_parts(std::string_view list) {
  std::vector<Part> parts;
  for (const std::string& word : split_list(list)) {
    const std::string_view source = word;
    const std::size_t opening = source.find('[');
    Part& part = parts.emplace_back(Part{std::string(trim(source.substr(0, opening)))});
    if (!part.name.empty() && !is_identifier(part.name)) fail("{} is no name", quote(part.name));
    if (opening == std::string_view::npos) continue;
    if (!source.ends_with(']')) fail("{} lacks its closing bracket", quote(source));
    part.dims = split_list(source.substr(opening + 1, source.size() - opening - 2));
    if (std::ranges::count(*part.dims, "...") > 1) fail("{} has '...' twice", quote(source));
    for (const std::string& dim : *part.dims) {
      Symbols scratch;
      if (dim != "..." && dim != "?") scratch.parse(dim);
    }
  }
  return parts;
}

Line parse_line(std::string_view source) {
  const std::size_t arrow = source.find("->");
  const std::size_t opening = source.find('(');
  if (arrow == std::string_view::npos || opening > arrow || !trim(source.substr(0, arrow)).ends_with(')') ||
      opening == 0) {
    fail("write it as 'acme.Pool(x[n, c, h, w]) -> [n, c, h//2, w//2]'");
  }
  Line line{std::string(source), std::string(trim(source.substr(0, opening)))};
  if (const std::size_t colons = line.op.find("::"); colons != std::string::npos) line.op.replace(colons, 2, ".");
  line.inputs = parse_parts(strip_brackets(source.substr(opening, arrow - opening)));
  const std::string_view results = trim(source.substr(arrow + 2));
  const std::size_t where = results.find(" where ");
  const std::string_view outputs = trim(results.substr(0, where));
  line.outputs = parse_parts(outputs.starts_with('(') ? strip_brackets(outputs) : outputs);
  if (where != std::string_view::npos)
    line.conditions = split_list(results.substr(where + std::string_view(" where ").size()));
  if (line.outputs.empty()) fail("it has no outputs");
  for (const Part& output : line.outputs) {
    if (std::ranges::count(line.inputs, output.name, &Part::name) == 0 && !output.name.empty())
      dtype_named(output.name);
  }
  return line;
}

// One line applied to one node.
class Match {
 public:
  Match(const Line& line, const Call& call) : line_(line), call_(call) {}

  std::vector<TensorType> apply() {
    std::vector<std::pair<std::string_view, Dim>> formulas;
    for (std::size_t i = 0; i < std::min(line_.inputs.size(), call_.inputs.size()); ++i) {
      const Part& part = line_.inputs[i];
      if (!part.dims || !call_.inputs[i] || !call_.inputs[i]->shape) continue;
      std::span<const Dim> rest = *call_.inputs[i]->shape;
      const std::size_t unnamed = rest.size() + 1 - part.dims->size();
      for (const std::string& word : *part.dims) {
        const auto dims = rest.first(word == "..." ? unnamed : 1);
        rest = rest.subspan(dims.size());
        if (word == "..." || (is_identifier(word) && !call_.attributes.contains(word))) {
          bind(word, dims);
        } else if (word != "?") {
          formulas.emplace_back(word, dims[0]);
        }
      }
    }
    for (const auto& [formula, dim] : formulas) call_.require(equal(evaluate(formula), dim));
    for (const std::string& condition : line_.conditions) call_.require(not_equal(evaluate(condition), 0));
    std::vector<TensorType> results;
    for (const Part& output : line_.outputs) results.push_back(result_of(output));
    return results;
  }

 private:
  void bind(const std::string& name, std::span<const Dim> dims) {
    if (name == "_") return;
    const Dims& known = bound_.try_emplace(name, dims).first->second;
    call_.require(equal(known.size(), dims.size()));
    for (std::size_t i = 0; i < dims.size(); ++i) call_.require(equal(known[i], dims[i]));
  }

  const TensorType* input_named(std::string_view name) const {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(line_.inputs, name, &Part::name) - line_.inputs.begin());
    return !name.empty() && index < std::min(line_.inputs.size(), call_.inputs.size()) && call_.inputs[index]
               ? &*call_.inputs[index]
               : nullptr;
  }

  // A name is a dim of the pattern, an integer attribute, or the value of a scalar input.
  Dim evaluate(std::string_view formula) {
    bool is_known = true;
    Symbols stand_ins;
    std::map<std::string, Dim, std::less<>> values;
    const Dim plain = parse_dim(formula, [&](std::string_view name) {
      const Dim value = value_of(name);
      values[std::string(name)] = value;
      is_known &= !value.is_unknown();
      return stand_ins.context().symbol(name, {});
    });
    if (!is_known) return Dim::unknown();
    return transform(plain, [&](const Atom& atom) {
      return atom.kind == Kind::Symbol ? std::optional(values[stand_ins.context().info(atom).name]) : std::nullopt;
    });
  }

  Dim value_of(std::string_view name) const {
    if (const auto dims = bound_.find(name); dims != bound_.end()) return dims->second[0];
    const auto attribute = call_.attributes.find(name);
    if (attribute != call_.attributes.end() && std::holds_alternative<std::int64_t>(attribute->second))
      return std::get<std::int64_t>(attribute->second);
    if (const TensorType* input = input_named(name))
      return input->values && input->values->size() == 1 ? (*input->values)[0] : Dim::unknown();
    if (std::ranges::any_of(line_.inputs, [&](const Part& part) { return part.dims && contains(*part.dims, name); }))
      return Dim::unknown();
    fail("in the rule {}, {} is no dim, input or integer attribute", quote(line_.source), quote(name));
  }

  TensorType result_of(const Part& output) {
    const TensorType* like = input_named(output.name);
    TensorType result{like != nullptr ? like->dtype : output.name};
    if (!output.dims) result.shape = like != nullptr ? like->shape : std::nullopt;
    if (!output.dims || (output.has_rest() && !bound_.contains("..."))) return result;
    result.shape.emplace();
    for (const std::string& word : *output.dims) {
      const Dims dims = word == "..." ? bound_[word] : Dims{word == "?" ? Dim::unknown() : evaluate(word)};
      result.shape->insert(result.shape->end(), dims.begin(), dims.end());
    }
    return result;
  }

  const Line& line_;
  const Call& call_;
  std::map<std::string, Dims, std::less<>> bound_;
};

std::vector<TensorType> apply_first_fit(const std::vector<Line>& lines, const Call& call) {
  for (const Line& line : lines) {
    bool fits = true;
    for (std::size_t i = 0; i < std::min(line.inputs.size(), call.inputs.size()); ++i) {
      if (!call.inputs[i] || !line.inputs[i].dims) continue;
      // Without a rank, there is no telling which of several lines is meant.
      if (!call.inputs[i]->shape && lines.size() > 1) return {};
      fits &= !call.inputs[i]->shape || line.inputs[i].fits(call.inputs[i]->shape->size());
    }
    if (fits) return Match(line, call).apply();
  }
  const auto show = [](const std::optional<TensorType>& input) {
    return input && input->shape ? to_string(*input->shape) : "?";
  };
  fail("the rule {} does not fit inputs of shape {}", quote(lines[0].source), join(call.inputs, ", ", show));
}

}  // namespace

std::map<std::string, Rule, std::less<>> parse_rules(std::span<const std::string> texts) {
  std::map<std::string, std::vector<Line>> lines;
  for (std::string plain : texts) {
    if (plain.find('\0') != std::string::npos) fail("the rules are not UTF-8 text; save them as UTF-8");
    plain = plain_signs(plain);
    std::ranges::replace(plain, '\r', '\n');
    for (const auto each : std::views::split(plain, '\n')) {
      const std::string_view whole(each.begin(), each.end());
      const std::string_view source = trim(whole.substr(0, whole.find('#')));
      if (source.empty()) continue;
      try {
        Line line = parse_line(source);
        lines[line.op].push_back(line);
      } catch (const InputError& error) {
        fail("cannot read the rule {}: {}", quote(source), error.what());
      }
    }
  }
  std::map<std::string, Rule, std::less<>> rules;
  for (const auto& [op, own] : lines) rules[op] = [own = own](const Call& call) { return apply_first_fit(own, call); };
  return rules;
}

}  // namespace slicewise

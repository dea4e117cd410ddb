// Loop and Scan. The state at iteration i is guessed, and the guess is kept only if the body reproduces it at i + 1.
#include "ops/families/rules.h"
#include "ops/families/subgraphs.h"
#include "ops/stored_ranks.h"

namespace slicewise::rules {
namespace {

// Each round weakens a guess. After this many no new pattern is tried, and soon after nothing of the state is kept.
constexpr int kMaxRounds = 8;
// Before this opset, Scan has sequence lengths first, and a batch axis on everything.
constexpr std::int64_t kScanWithoutBatch = 9;

Dim at_iteration(Dim dim, Dim iteration, Dim value) {
  return transform(dim, [&](const Atom& atom) { return atom.self == iteration ? std::optional(value) : std::nullopt; });
}

class Induction {
 public:
  // The state is at `first_input` among the body's inputs, and at `first_output` among its outputs.
  Induction(Op& op, const Graph& body, Tensors initial, std::size_t first_input, std::size_t first_output)
      : op_(op),
        knowledge_(op.knowledge()),
        body_(body),
        initial_(std::move(initial)),
        guesses_(initial_),
        first_input_(first_input),
        first_output_(first_output) {
    const auto in_loop = knowledge_.enter_loop();
    const ValueId anchor = body.inputs[0].value;
    iteration_ = knowledge_.symbol_for({anchor, Quantity::Part::Count, kIterationCount}, kNonNegative,
                                       {op.node.output(0), Reason::ChangesInLoop});
    for (Tensor& guess : guesses_) {
      guess.extremes = nullptr;
      if (!guess.has_integers()) guess = guess.without_values();
      if (guess.sequence != nullptr) guess.sequence = knowledge_.arena().make(Sequence{guess.sequence->length});
    }
  }

  Dim iteration() const { return iteration_; }
  /// The body's outputs at any iteration.
  const Tensors& outputs() const { return outputs_; }

  // `inputs` has a place for the state. False if the first iteration must fail.
  bool run(Tensors inputs, Dim limit, const std::function<void(const Tensors&)>& inspect = nullptr) {
    for (int round = 0;; ++round) {
      const Facts::Scope scope(knowledge_.facts());
      if (!knowledge_.facts().assume({less(iteration_, limit)})) {
        knowledge_.abandon(body_);
        return false;
      }
      std::ranges::copy(guesses_, inputs.begin() + static_cast<std::ptrdiff_t>(first_input_));
      weakened_ = false;
      const bool ran = run_iteration(op_, body_, inputs, [&](const Tensors& results) {
        outputs_ = results;
        for (std::size_t i = 0; i < guesses_.size(); ++i) check(i, round);
        if (inspect) inspect(results);
      });
      if (!ran || !weakened_) return ran;
    }
  }

  Tensor state_after(std::size_t i, Dim trips) {
    Tensor state = guesses_[i];
    // A guess may rest on what the body proves, which says nothing if the body never runs.
    const auto finish = [&](std::span<const Dim> dims, std::span<const Dim> initial) {
      const auto result = knowledge_.arena().copy(dims);
      for (std::size_t k = 0; k < dims.size(); ++k) {
        result[k] = at_iteration(dims[k], iteration_, trips);
        if (k < initial.size() && !proves_equal(at_iteration(dims[k], iteration_, 0), initial[k]))
          result[k] = select(at_least(trips, 1), result[k], initial[k]);
      }
      return result;
    };
    state.shape = finish(state.shape, state.container == Container::Tensor ? initial_[i].shape : Shape());
    state.values = finish(state.values, initial_[i].values);
    if (state.sequence != nullptr) {
      const Dim length = finish({&state.sequence->length, 1}, {&initial_[i].sequence->length, 1})[0];
      state.sequence = knowledge_.arena().make(Sequence{length});
    }
    // A dim that follows no pattern may still end the same in every iteration.
    const Tensor last = forget_iteration(knowledge_, body_, outputs_[first_output_ + i]);
    if (!contains(state.shape, Dim::unknown()) && state.ranked) return state;
    const Tensor joined =
        proves(at_least(trips, 1)) ? last : join_tensors(knowledge_, last, initial_[i], [&](Dim a, Dim b) {
          return select(at_least(trips, 1), a, b);
        });
    if (!joined.ranked || state.container != Container::Tensor) return state;
    if (!state.ranked) return joined.without_values();
    const auto shape = knowledge_.arena().copy(state.shape);
    for (std::size_t k = 0; k < shape.size(); ++k) {
      if (shape[k].is_unknown()) shape[k] = joined.shape[k];
    }
    state.shape = shape;
    return state;
  }

  // One output of every iteration, stacked. There must be at least one.
  Tensor stacked(const Tensor& each, Dim trips, std::int64_t axis) {
    Tensor result = forget_iteration(knowledge_, body_, each);
    if (!result.ranked) return result;
    Dims shape(result.shape);
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(op_.axis(axis, shape.size() + 1)), trips);
    result.shape = knowledge_.arena().copy<Dim>(shape);
    return result;
  }

 private:
  // Unchanged; else growing by a fixed amount, or settled after the first iteration; else unknown.
  Dim next_guess(Dim guess, Dim initial, Dim produced, bool may_grow) {
    if (guess.is_unknown() || proves_equal(at_iteration(guess, iteration_, iteration_ + 1), produced)) return guess;
    weakened_ = true;
    const Dim growth = produced - guess;
    if (!may_grow || guess != initial || varies(knowledge_, body_, growth)) return Dim::unknown();
    const bool forgets_guess =
        traits_of(growth).piecewise || (!guess.is_constant() && mentions(growth, *terms_of(guess)[0].atom));
    return forgets_guess ? select(at_least(iteration_, 1), produced, initial) : initial + growth * iteration_;
  }

  std::span<const Dim> next_guesses(Shape guesses, Shape initial, Shape produced, bool may_grow) {
    const auto next = knowledge_.arena().copy(guesses);
    for (std::size_t k = 0; k < next.size(); ++k)
      next[k] = next_guess(next[k], may_grow ? initial[k] : 0, produced[k], may_grow);
    return next;
  }

  void check(std::size_t i, int round) {
    const bool give_up = round >= kMaxRounds;
    Tensor& guess = guesses_[i];
    const Tensor& produced = outputs_[first_output_ + i];
    const Tensor& initial = initial_[i];
    if (guess.container == Container::Optional || guess.container == Container::OptionalSequence)
      guess.sequence = nullptr;
    if (guess.sequence != nullptr) {
      const Dim length = produced.sequence != nullptr && !give_up ? produced.sequence->length : Dim::unknown();
      const bool was_empty = guess.sequence->length == 0;
      guess.sequence =
          knowledge_.arena().make(Sequence{next_guess(guess.sequence->length, initial.sequence->length, length, true)});
      if (was_empty) {
        // The first items set the pattern.
        const Tensor items = forget_iteration(knowledge_, body_, produced);
        guess.ranked = items.ranked;
        guess.shape = items.shape;
        return;
      }
    }
    if (guess.has_values && (give_up || !produced.has_integers() || !std::ranges::equal(guess.shape, produced.shape))) {
      guess = guess.without_values();
      weakened_ = true;
    }
    if (guess.has_values) guess.values = next_guesses(guess.values, initial.values, produced.values, true);
    if (guess.ranked && (round > kMaxRounds + 1 || !produced.ranked || produced.shape.size() != guess.shape.size())) {
      guess.ranked = false;
      guess.shape = {};
      weakened_ = true;
    }
    const bool may_grow = guess.container == Container::Tensor && !give_up;
    if (guess.ranked) guess.shape = next_guesses(guess.shape, initial.shape, produced.shape, may_grow);
    if (weakened_ && !guess.cause)
      guess.cause = produced.ranked ? Cause{op_.node.output(i), Reason::ChangesInLoop} : produced.cause;
  }

  Op& op_;
  Knowledge& knowledge_;
  const Graph& body_;
  Tensors initial_;
  Tensors guesses_;
  Tensors outputs_;
  std::size_t first_input_;
  std::size_t first_output_;
  Dim iteration_;
  bool weakened_ = false;
};

// The iteration count and the condition are scalars or vectors of one, as the body declares them.
Tensor control_input(Op& op, const Port& port, DType dtype, Dim value) {
  const bool is_vector = port.declared != nullptr && port.declared->type.shape && !port.declared->type.shape->empty();
  Arena& arena = op.arena();
  return {.dtype = dtype,
          .ranked = true,
          .has_values = true,
          .shape = arena.copy<Dim>(Dims(is_vector ? 1 : 0, 1)),
          .values = {arena.make(value), 1}};
}

void set_without_iterations(Op& op, const Graph& body, const Tensors& initial, std::size_t first_output) {
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    op.output(i) = i < initial.size() ? initial[i] : declared_output(op, body, first_output + i);
    if (i >= initial.size()) op.knowledge().findings().idle_outputs.insert(body.outputs[first_output + i].value);
  }
}

// Whether no runtime could take this dim for a number.
bool is_plainly_dynamic(Dim dim) {
  if (dim.is_constant() || dim.is_unknown() || traits_of(dim).unbacked) return false;
  Atoms atoms;
  collect_atoms(dim, atoms);
  return std::ranges::count(atoms, Kind::Select, &Atom::kind) == 0;
}

// With no iterations, onnxruntime shapes a stack by what it knows of the body's output before the run: 0 for each
// dim that it does not know, and the shape [0] if it does not know the rank.
Tensor allow_for_no_iterations(Op& op, Tensor stack, const Port& output, Dim trips) {
  const Condition iterates = at_least(trips, 1);
  if (proves(iterates) || stack.shape.size() == 1) return stack;
  const auto declared = output.declared != nullptr ? output.declared->type.shape : std::nullopt;
  const Cause cause{op.node.output(0), Reason::NoIterations};
  const bool has_rank =
      declared ? declared->size() + 1 == stack.shape.size() : StoredRanks(op.knowledge()).knows(output.value);
  if (!declared || !has_rank) op.knowledge().findings().idle_outputs.insert(output.value);
  if (!has_rank || !stack.ranked) return {.dtype = stack.dtype, .cause = stack.ranked ? cause : stack.cause};

  const auto shape = op.arena().copy(stack.shape);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    const std::int64_t stated = declared ? (*declared)[axis - 1].size : -1;
    if (shape[axis] == stated) continue;
    if (stated < 0 && is_plainly_dynamic(shape[axis])) {
      shape[axis] = select(iterates, shape[axis], 0);
      continue;
    }
    shape[axis] = Dim::unknown();
    if (!stack.cause) stack.cause = cause;
    op.knowledge().findings().idle_outputs.insert(output.value);
  }
  stack.shape = shape;
  return stack;
}

Tensor without_axis(Op& op, Tensor tensor, std::size_t axis) {
  tensor = tensor.without_values();
  tensor.shape = op.arena().copy<Dim>(concatenate({tensor.shape.first(axis), tensor.shape.subspan(axis + 1)}));
  return tensor;
}

}  // namespace

void infer_loop(Op& op) {
  const Graph& body = op.subgraph("body");
  const std::size_t carried = op.input_count() - 2;
  if (op.output_count() < carried) op.malformed("it has fewer outputs than carried values");
  check_ports(op, body, op.input_count(), op.output_count() + 1);
  Tensors initial;
  for (std::size_t i = 0; i < carried; ++i) initial.push_back(op.input(i + 2));
  const Dim stated = op.has(0) ? op.scalar(0) : Dim::unknown();
  const Dim limit = stated.is_constant() && stated.offset() >= kFar ? Dim::unknown() : max(stated, 0);
  const Condition starts = op.has(1) ? not_equal(op.scalar(1), 0) : Condition::of(true);

  Induction induction(op, body, initial, 2, 1);
  Tensors inputs(op.input_count());
  inputs[0] = control_input(op, body.inputs[0], DType::Int64, induction.iteration());
  inputs[1] = control_input(op, body.inputs[1], DType::Bool, 1);
  Dim goes_on = Dim::unknown();
  const auto read_condition = [&](const Tensors& outputs) {
    goes_on = outputs[0].has_integers() && outputs[0].values.size() == 1 ? outputs[0].values[0] : Dim::unknown();
  };
  if (proves(!starts) || !induction.run(inputs, limit, read_condition)) {
    op.knowledge().abandon(body);
    op.require_any({!starts, equal(limit, 0)}, "its body cannot run");
    return set_without_iterations(op, body, initial, 1);
  }

  Dim trips = goes_on == 1 ? limit : Dim::unknown();
  // A condition of the form i < n stops after iteration n.
  const Condition test = normalize(not_equal(goes_on, 0));
  const Dim bound = test.value + induction.iteration();
  if (op.has(1) && test.relation == Relation::NonNegative && !varies(op.knowledge(), body, bound)) {
    trips = max(bound + 2, 1);
    if (!limit.is_unknown()) trips = min(trips, limit);
  }
  trips = select(starts, trips, 0);
  if (trips.is_unknown()) {
    Dim fewest = 0;
    if (proves(starts)) fewest = op.has(0) ? min(max(stated, 0), 1) : 1;
    trips = op.value_dependent(fewest, limit);
  }
  for (std::size_t i = 0; i < carried; ++i) {
    op.output(i) = induction.state_after(i, trips);
    // A state may start as an optional. The result has the type that the body gives.
    op.output(i).container = induction.outputs()[i + 1].container;
  }
  for (std::size_t i = carried; i < op.output_count(); ++i) {
    const Tensor stack = induction.stacked(induction.outputs()[i + 1], trips, 0);
    op.output(i) = allow_for_no_iterations(op, stack, body.outputs[i + 1], trips);
  }
}

void infer_scan(Op& op) {
  const Graph& body = op.subgraph("body");
  const std::size_t batched = op.opset < kScanWithoutBatch ? 1 : 0;
  const std::size_t count = op.input_count() - batched;
  const auto scanned = static_cast<std::size_t>(op.positive("num_scan_inputs"));
  if (scanned > count || op.output_count() < count - scanned)
    op.malformed("'num_scan_inputs' does not match its inputs and outputs");
  check_ports(op, body, count, op.output_count());
  const std::size_t carried = count - scanned;
  const auto axis_at = [&](std::string_view name, std::size_t i) {
    return i < op.integers(name).size() ? op.integers(name)[i] : 0;
  };
  for (std::size_t i = 0; i < op.output_count(); ++i) op.output(i).dtype = declared_output(op, body, i).dtype;

  Tensors inputs;
  Dim trips = Dim::unknown();
  for (std::size_t i = 0; i < count; ++i) {
    Tensor input = op.input(i + batched);
    if (batched == 1) {
      op.shape(i + 1, 1);
      input = without_axis(op, input, 0);
    }
    if (i >= carried) {
      op.shape(i + batched);
      const std::size_t axis = op.axis(axis_at("scan_input_axes", i - carried), input.shape.size());
      trips = op.require_equal(trips, input.shape[axis], "the lengths of the scanned inputs");
      input = without_axis(op, input, axis);
    }
    inputs.push_back(input);
  }
  const Tensors initial(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(carried));
  Induction induction(op, body, initial, 0, 0);
  Tensors first;
  const auto keep_first = [&](const Tensors& results) {
    if (first.empty()) first = results;
  };
  if (!induction.run(inputs, trips, keep_first)) {
    op.require(equal(trips, 0), "its body cannot run");
    if (batched == 0) set_without_iterations(op, body, initial, 0);
    return;
  }
  // No runtime scans an empty axis, so the stacked outputs need no case for it.
  const Dim at_least_once = max(trips, 1);
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const std::int64_t axis = i < carried ? 0 : axis_at("scan_output_axes", i - carried);
    Tensor out =
        i < carried ? induction.state_after(i, trips) : induction.stacked(induction.outputs()[i], at_least_once, axis);
    // The text gives each of a Scan's outputs one shape in all iterations, so the first tells.
    if (!out.ranked || contains(out.shape, Dim::unknown())) {
      out = i < carried ? join_tensors(
                              op.knowledge(), forget_iteration(op.knowledge(), body, first[i]), initial[i],
                              [&](Dim a, Dim b) { return select(at_least(trips, 1), a, b); })
                        : induction.stacked(first[i], at_least_once, axis);
    }
    Dims shape(out.shape);
    if (i >= carried && out.ranked) shape[op.axis(axis, shape.size())] = trips;
    if (batched == 1) {
      shape.insert(shape.begin(), op.shape(1)[0]);
      out = out.without_values();
    }
    if (out.ranked) out.shape = op.arena().copy<Dim>(shape);
    op.output(i) = out;
  }
}

}  // namespace slicewise::rules

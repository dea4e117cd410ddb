// Whatever is proven, shortened or learned must also follow for Z3.
#include <z3++.h>

#include "slicewise/error.h"
#include "support/expression.h"
#include "support/override.h"
#include "support/progress.h"
#include "support/text.h"

namespace slicewise {
namespace {

// Facts are told to both sides; Z3 gets them from the trees, not from the algebra.
class Judge {
 public:
  Judge() {
    // A count of steps, not a time, so that every machine gives the same answers.
    solver_.set("rlimit", 200'000U);
    for (const int i : {0, 1, 2}) solver_.add(variable(i) >= number(i == 2 ? -kMaxSize : 0));
    for (const int i : {0, 1, 2}) solver_.add(variable(i) <= number(kMaxSize));
  }

  // False if the facts now contradict each other.
  bool assume_random_clause(bool linear) {
    Clause clause;
    z3::expr any = z3().bool_val(false);
    RC_LOG() << "assume:\n";
    for (int i = draw(0, 3) == 3 ? draw(2, 3) : 1; i > 0; --i) {
      const auto [condition, formula] = random_condition(linear);
      clause.push_back(condition);
      any = any || formula;
    }
    solver_.add(any);
    const bool possible = variables_.context().facts.assume(clause);
    if (!possible) confirm(z3().bool_val(false));
    return possible;
  }

  void ask(bool linear) {
    RC_LOG() << "ask:\n";
    const auto [first, first_formula] = random_condition(linear);
    const auto [second, second_formula] = random_condition(linear);
    if (const auto holds = decide(first)) confirm(*holds ? first_formula : !first_formula);
    if (proves_any({first, second})) confirm(first_formula || second_formula);
    const Expression expression = Expression::random(2, linear);
    const Dim dim = shorten(expression.dim(variables_));
    RC_LOG() << expression.text() << " became " << to_string(dim) << "\n";
    if (!dim.is_unknown()) confirm(encode(dim) == encode(expression));
    for (const Fact& fact : variables_.context().facts.learned().subspan(confirmed_)) {
      z3::expr any = z3().bool_val(false);
      for (const Condition& condition : fact.clause) any = any || encode(condition);
      confirm(any);
      ++confirmed_;
    }
  }

  void in_scope(const std::function<void()>& body) {
    const Facts::Scope scope(variables_.context().facts);
    const std::size_t confirmed = confirmed_;
    solver_.push();
    body();
    solver_.pop();
    confirmed_ = confirmed;
    RC_LOG() << "end of scope\n";
  }

 private:
  static z3::context& z3() {
    static z3::context context;
    return context;
  }
  static z3::expr variable(std::size_t i) { return z3().int_const(std::array{"a", "b", "c"}.at(i)); }
  static z3::expr number(std::int64_t value) { return z3().int_val(value); }
  static z3::expr quotient(const z3::expr& a, const z3::expr& b) { return z3::ite(b > 0, a / b, -a / -b); }

  // Nothing is claimed of a point at which a divisor is 0.
  z3::expr encode(const Expression& expression) {
    using enum Expression::Op;
    const auto leaf = [](const Expression& e) { return e.op == Number ? number(e.number) : variable(e.number); };
    return expression.fold(leaf, [&](Expression::Op op, const auto& x) {
      if (op == Divide || op == Modulo) solver_.add(x[1] != 0);
      switch (op) {
        case Add: return x[0] + x[1];
        case Subtract: return x[0] - x[1];
        case Multiply: return x[0] * x[1];
        case Divide: return quotient(x[0], x[1]);
        case Modulo: return x[0] - x[1] * quotient(x[0], x[1]);
        case Min: return z3::min(x[0], x[1]);
        case Max: return z3::max(x[0], x[1]);
        default: return z3::ite(op == IfLess ? x[0] < x[1] : x[0] == x[1], x[2], x[3]);
      }
    });
  }

  static z3::expr encode(const Atom& atom) {
    if (atom.kind == Kind::Symbol) return variable(atom.symbol);
    const auto operand = [&](std::size_t i) { return encode(atom.operands[i]); };
    if (atom.kind == Kind::Quotient) return quotient(operand(0), operand(1));
    if (atom.kind == Kind::Select) return z3::ite(encode(atom.condition()), operand(1), operand(2));
    z3::expr all = operand(0);
    for (std::size_t i = 1; i < atom.operands.size(); ++i) {
      const z3::expr next = operand(i);
      all =
          atom.kind == Kind::Product ? all * next : (atom.kind == Kind::Min ? z3::min(all, next) : z3::max(all, next));
    }
    return all;
  }

  static z3::expr encode(Dim dim) {
    z3::expr total = number(dim.offset());
    for (const Term& term : terms_of(dim)) total = total + number(term.coefficient) * encode(*term.atom);
    return total;
  }

  static z3::expr encode(const Condition& condition) {
    const z3::expr value = encode(condition.value);
    if (condition.relation == Relation::NonNegative) return value >= 0;
    return condition.relation == Relation::Zero ? value == 0 : value != 0;
  }

  std::pair<Condition, z3::expr> random_condition(bool linear) {
    const Expression left = Expression::random(draw(0, 2), linear);
    const Expression right = Expression::random(draw(0, 1), linear);
    const auto relation = static_cast<Relation>(draw(0, 4) % 3 * int{draw(0, 3) > 0});
    RC_LOG() << "  " << left.text() << std::array{" >= ", " == ", " != "}[int(relation)] << right.text() << "\n";
    const z3::expr difference = encode(left) - encode(right);
    return {{left.dim(variables_) - right.dim(variables_), relation},
            std::array{difference >= 0, difference == 0, difference != 0}[int(relation)]};
  }

  void confirm(const z3::expr& claim) {
    solver_.push();
    solver_.add(!claim.simplify());
    const z3::check_result opposite = solver_.check();
    if (opposite == z3::sat) RC_FAIL(claim.to_string() + " is false at " + solver_.get_model().to_string());
    // No proof, so the case does not count. RapidCheck draws another, and fails if too many go this way.
    if (opposite == z3::unknown) RC_DISCARD("Z3 could not decide " + claim.to_string());
    solver_.pop();
  }

  Variables variables_;
  z3::solver solver_{z3(), z3::solver::simple()};
  std::size_t confirmed_ = 0;
};

RC_GTEST_PROP(Proofs, FollowFromTheFactsInScope, ()) {
  Judge judge;
  const bool linear = draw(0, 7) < 7;
  const auto learn_and_ask = [&] {
    for (int i = draw(0, 3); i > 0; --i) {
      if (!judge.assume_random_clause(linear)) return false;
    }
    judge.ask(linear);
    return true;
  };
  if (!learn_and_ask()) return;
  judge.in_scope(learn_and_ask);
  learn_and_ask();
}

TEST(Proofs, FindWhatShapesNeed) {
  const std::array<std::string_view, 2> rows[] = {
      {"True", "a//2 <= a"},
      {"True", "a*b >= 0"},
      {"True", "2*a != 2*b + 1"},
      {"True", "min(a, b) + max(a, b) == a + b"},
      {"a < b, b < c", "a + 2 <= c"},
      {"a*b > 0", "a > 0"},
      {"a%4 == 0", "a%2 == 0"},
      {"a == 1 or a == b, a > 1", "a == b"},
      {"(a - 3)//2 + 1 >= 1", "a >= 3"},
      {"min(a, 64) == a", "a <= 64"},
  };
  for (const auto& [facts, claim] : rows) {
    Variables variables;
    for (const std::string_view fact : split_outside_brackets(facts, ',')) variables.assume(fact);
    EXPECT_TRUE(proves_equal(variables.parse(claim), 1)) << claim;
  }
}

TEST(Proofs, CanBeStopped) {
  struct Stopped {};
  Variables variables;
  const auto [a, b, c] = variables.dims;
  const Dim tangle = min(a, b) + max(a, b);
  {
    const Progress stop = [](auto...) { throw Stopped(); };
    const Override<const Progress*> watching(current_progress, &stop);
    EXPECT_THROW(proves_equal(tangle, a + b), Stopped);
  }
  EXPECT_TRUE(proves_equal(tangle, a + b));
}

TEST(Facts, EndWithTheirScope) {
  Variables variables;
  const auto [a, b, c] = variables.dims;
  const Dim smaller = min(a, b);
  for (const Condition& fact : {less(a, b), equal(a, 0), equal(b, a + 1)}) {
    {
      const Facts::Scope scope(variables.context().facts);
      variables.assume(fact);
      EXPECT_TRUE(proves_equal(smaller, a));
      EXPECT_THROW(variables.assume(greater(a, b)), InputError);
    }
    EXPECT_EQ(decide(fact), std::nullopt);
    EXPECT_FALSE(proves_equal(smaller, a));
    EXPECT_EQ(shorten(smaller), smaller);
  }
}

}  // namespace
}  // namespace slicewise

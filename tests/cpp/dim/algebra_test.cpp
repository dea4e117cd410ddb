// The algebra and its text against plain arithmetic.
#include "slicewise/error.h"
#include "support/expression.h"

namespace slicewise {
namespace {

void check_values(const Expression& expression, Dim dim) {
  RC_LOG() << expression.text() << " became " << to_string(dim) << "\n";
  int compared = 0;
  for (int i = 0; i < 40; ++i) {
    const Point point = i < 27 ? Point{i % 3, i / 3 % 3, i / 9 - 1} : Point{draw(0, 30), draw(0, 30), draw(-30, 30)};
    const auto expected = expression.value(point);
    if (!expected) continue;
    RC_ASSERT(to_string(at(dim, point)) == std::to_string(*expected));
    RC_ASSERT(range(dim).contains(*expected));
    ++compared;
  }
  RC_PRE(compared > 0);
}

RC_GTEST_PROP(Algebra, KeepsValuesInEveryForm, ()) {
  Variables variables;
  const Expression expression = Expression::random(3, false);
  const Dim dim = expression.dim(variables);
  RC_PRE(!dim.is_unknown());
  check_values(expression, variables.parse(expression.text()));
  for (const Dim form : {dim, shorten(dim)}) {
    check_values(expression, form);
    check_values(expression, variables.parse(to_string(form)));
  }
}

RC_GTEST_PROP(Algebra, KeepsValuesAlongAChainOfDivisions, ()) {
  Variables variables;
  Expression chain{Expression::Variable, draw(0, 2)};
  const auto apply = [&](Expression::Op op, int number) { chain = {op, 0, {chain, {Expression::Number, number}}}; };
  for (int steps = draw(3, 12); steps > 0; --steps) {
    apply(Expression::Multiply, draw(0, 9) == 0 ? -2 : draw(1, 4));
    apply(Expression::Add, draw(-2, 2));
    apply(Expression::Divide, draw(2, 4));
  }
  const Dim dim = chain.dim(variables);
  check_values(chain, dim);
  check_values(chain, variables.parse(to_string(dim)));
}

RC_GTEST_PROP(Algebra, KeepsTheLengthOfJoinedSlices, ()) {
  Variables variables;
  const auto bound = [] {
    return draw(0, 3) == 0 ? Expression::random(1, true) : Expression{Expression::Number, draw(0, 12)};
  };
  const Expression size = Expression::random(1, true);
  Expression total;
  Expression start = bound();
  for (int slices = draw(2, 5); slices > 0; --slices) {
    const Expression stop{Expression::Add, 0, {start, bound()}};
    const Expression reach{Expression::Subtract, 0, {{Expression::Min, 0, {size, stop}}, start}};
    total = {Expression::Add, 0, {total, {Expression::Max, 0, {reach, Expression()}}}};
    start = stop;
  }
  check_values(total, shorten(total.dim(variables)));
}

RC_GTEST_PROP(Text, SaysTheSameOfARemainder, ()) {
  Variables variables;
  const int fine = draw(1, 4);
  const int ratio = draw(2, 4);
  const std::array shifts{draw(0, 5), draw(0, 5), draw(-1, 2)};
  const auto difference = [&](Dim n) {
    return floor_div(n + shifts[0], fine) - floor_div(n + shifts[1], fine * ratio) * ratio - shifts[2];
  };
  const Condition condition{difference(variables.dims[2]), static_cast<Relation>(draw(0, 2))};
  RC_LOG() << to_string(condition);
  const Dim read = variables.parse(to_string(condition));
  for (int n = -20; n <= 20; ++n) RC_ASSERT(at(read, {0, 0, n}) == int{condition.holds_at(difference(n).offset())});
}

TEST(Algebra, RoundsEachWay) {
  const Variables variables;
  const Dim c = variables.dims[2];
  for (const std::int64_t divisor : {-3, -1, 1, 2, 4}) {
    for (std::int64_t x = -9; x <= 9; ++x) {
      EXPECT_EQ(at(trunc_div(c, divisor), {0, 0, x}), x / divisor);
      EXPECT_EQ(at(trunc_div(x, c), {0, 0, divisor}), x / divisor);
      EXPECT_EQ(at(ceil_div(c, divisor), {0, 0, x}), -python_quotient(-x, divisor));
    }
  }
}

TEST(Algebra, OverflowGivesUnknown) {
  const Variables variables;
  const Dim a = variables.dims[0];
  const Dim most = kInt64Max;
  const Dim unknown = Dim::unknown();
  for (const Dim dim :
       {most + 1, -most - 2, most * 2, -Dim(kInt64Min), floor_div(kInt64Min, -1), floor_div(a, 0), floor_mod(a, 0),
        trunc_div(kInt64Min, -1), a * most * 2, a * most + a, a + most + 1, (a + most) * (a + 2),
        at(a * most, {2, 0, 0}), unknown * 0, unknown - unknown, min(unknown, a), select(less(unknown, 0), 1, 2)}) {
    EXPECT_EQ(dim, unknown);
  }
  EXPECT_FALSE(proves_equal(unknown, unknown));
  EXPECT_EQ(decide(at_least(unknown, 0)), std::nullopt);
  EXPECT_EQ(decide(at_most(a * a * a, most)), std::nullopt);
}

TEST(Algebra, RunawayGrowthGivesUnknown) {
  const Variables variables;
  Dim dim = variables.dims[0];
  for (int i = 0; i < 100; ++i) dim = floor_div(dim * dim + variables.dims[1], 3);
  EXPECT_TRUE(dim.is_unknown());
}

TEST(Text, IsShort) {
  const std::array<std::string_view, 3> rows[] = {
      {"a + b - a", "b"},
      {"(a + 1)*(a - 1) - a*a", "-1"},
      {"((a + 1)//2 + 1)//2", "(a + 3)//4"},
      {"(a - 1)//2 + 1", "(a + 1)//2"},
      {"a - a//4*4", "a%4"},
      {"a//2 + (a + 1)//2", "a"},
      {"6*a*b//3", "2*a*b"},
      {"max(a, 0)", "a"},
      {"min(a, a + b)", "a"},
      {"min(a, 2147483647)", "a"},
      {"a if a < b else b", "min(a, b)"},
      {"b if a == b else a", "a"},
      {"max(a - 2, 0)", "a - 2", "a >= 2"},
      {"min(a, 512)", "a", "a + b <= 512"},
      {"a//8*8", "a", "a%8 == 0"},
      {"a*b//b", "a", "b > 0"},
  };
  for (const auto& [source, expected, fact] : rows) {
    Variables variables;
    if (!fact.empty()) variables.assume(fact);
    EXPECT_EQ(to_string(shorten(variables.parse(source))), expected) << source;
  }
}

TEST(Text, ReadsAsPythonDoes) {
  const std::pair<std::string_view, std::int64_t> rows[] = {
      {"-7//2", -4},
      {"7//-2", -4},
      {"-7%3", 2},
      {"7%-3", -2},
      {"-2**2", -4},
      {"2**3**2", 512},
      {"2*7//4", 3},
      {"1 < 2 < 2", 0},
      {"not 1 == 2", 1},
      {"max(1, 5, 3)", 5},
      {"10 - 3 - 2", 5},
      {"1 if 0 else 2 if 0 else 3", 3},
      {"-9223372036854775808", kInt64Min},
  };
  for (const auto& [source, expected] : rows) EXPECT_EQ(Symbols().parse(source), expected) << source;
}

TEST(Text, RefusesWhatIsNoDim) {
  const std::vector<std::string> sources{"",
                                         "a +",
                                         "a b",
                                         "(a",
                                         "a/2",
                                         "1.5",
                                         "abs(a)",
                                         "min()",
                                         "a if b",
                                         "1//0",
                                         "a**b",
                                         "2**64",
                                         "9223372036854775808",
                                         "else",
                                         "a + if",
                                         std::string(10'000, '('),
                                         std::string(10'000, '-') + "a"};
  for (const std::string& source : sources) EXPECT_THROW(Symbols().parse(source), InputError) << source.substr(0, 20);
}

}  // namespace
}  // namespace slicewise

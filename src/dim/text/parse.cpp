#include "dim/text/parse.h"

#include <array>
#include <charconv>

#include "support/text.h"

namespace slicewise {
namespace {

// As in Python's own parser. It also bounds the stack.
constexpr int kMaxNesting = 200;
// Far beyond any formula that is printed.
constexpr std::size_t kMaxLength = 1 << 20;
// A higher power of anything above 1 overflows.
constexpr std::int64_t kMaxExponent = 64;

constexpr std::string_view kTimes = "\u00d7";

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }
Condition truth(Dim value) { return not_equal(value, 0); }

class Parser {
 public:
  Parser(std::string_view source, const NameResolver& resolve) : source_(source), rest_(source), resolve_(resolve) {}

  Dim parse() {
    if (source_.size() > kMaxLength) refuse("it is longer than 1 MiB");
    const Dim value = choice();
    if (!trim(rest_).empty()) refuse(text("unexpected {}", quote(trim(rest_))));
    if (value.is_unknown()) refuse("it divides by zero, overflows 64 bits or is too large");
    return value;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const { fail("cannot read {}: {}", quote(source_), why); }

  std::string_view peek_word() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    return word.substr(0, word.find(kTimes));
  }

  bool take(std::string_view token) {
    const std::string_view word = peek_word();
    if (std::isalnum(static_cast<unsigned char>(token[0])) != 0 ? word != token : !rest_.starts_with(token))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(text("expected '{}' {}", token, where()));
  }

  std::string where() const { return rest_.empty() ? "at the end" : "before " + quote(rest_); }

  Dim nested(Dim (Parser::*part)()) {
    ++depth_;
    if (depth_ > kMaxNesting) refuse("it is nested too deeply");
    const Dim value = (this->*part)();
    --depth_;
    return value;
  }

  Dim choice() {
    const Dim then = disjunction();
    if (!take("if")) return then;
    const Dim test = disjunction();
    expect("else");
    return select(truth(test), then, nested(&Parser::choice));
  }

  Dim disjunction() {
    Dim value = conjunction();
    while (take("or") || take("||")) value = indicator(either(truth(value), truth(conjunction())));
    return value;
  }

  Dim conjunction() {
    Dim value = negation();
    while (take("and") || take("&&")) value = indicator(both(truth(value), truth(negation())));
    return value;
  }

  Dim negation() { return take("not") ? indicator(!truth(nested(&Parser::negation))) : comparison(); }

  Dim comparison() {
    using Compare = Condition (*)(Dim, Dim);
    static constexpr std::array<std::pair<std::string_view, Compare>, 7> kComparisons{{{"<=", at_most},
                                                                                       {">=", at_least},
                                                                                       {"==", equal},
                                                                                       {"!=", not_equal},
                                                                                       {"<", less},
                                                                                       {">", greater},
                                                                                       {"=", equal}}};
    Dim left = sum();
    std::optional<Condition> chain;
    while (true) {
      const auto* found = std::ranges::find_if(kComparisons, [&](const auto& entry) { return take(entry.first); });
      if (found == kComparisons.end()) return chain ? indicator(*chain) : left;
      const Dim right = sum();
      const Condition link = found->second(left, right);
      left = right;
      chain = chain ? both(*chain, link) : link;
    }
  }

  Dim sum() {
    Dim value = term();
    while (true) {
      if (take("+")) {
        value = value + term();
      } else if (take("-")) {
        value = value - term();
      } else {
        return value;
      }
    }
  }

  Dim term() {
    Dim value = unary();
    while (true) {
      if (take("*") || take(kTimes)) {
        value = value * unary();
      } else if (take("//")) {
        value = floor_div(value, unary());
      } else if (take("%")) {
        value = floor_mod(value, unary());
      } else if (take("/")) {
        refuse("'/' is not integer division; write '//'");
      } else {
        return value;
      }
    }
  }

  Dim unary() {
    if (take("+")) return nested(&Parser::unary);
    if (!take("-")) return power();
    // The one literal that fits only with its sign.
    return take("9223372036854775808") ? Dim(kInt64Min) : -nested(&Parser::unary);
  }

  Dim power() {
    const Dim base = primary();
    if (!take("**")) return base;
    const std::int64_t exponent = nested(&Parser::unary).constant().value_or(-1);
    if (exponent < 0 || exponent > kMaxExponent) refuse("an exponent must be a number from 0 to 64");
    return product(std::vector(static_cast<std::size_t>(exponent), base));
  }

  Dim call(std::string_view function) {
    if (function != "min" && function != "max")
      refuse(text("{} is no function; there are min and max", quote(function)));
    Dim value = nested(&Parser::choice);
    while (take(",")) value = detail::extreme(value, nested(&Parser::choice), function == "max");
    expect(")");
    return value;
  }

  // As in Python, single underscores may group the digits.
  std::int64_t number(std::string_view word) const {
    std::string digits(word);
    if (!word.ends_with('_') && word.find("__") == std::string_view::npos) std::erase(digits, '_');
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size())
      refuse(text("{} is no 64-bit integer", quote(word)));
    return value;
  }

  Dim primary() {
    if (take("(")) {
      const Dim value = nested(&Parser::choice);
      expect(")");
      return value;
    }
    const std::string_view word = peek_word();
    const bool is_keyword = word == "if" || word == "else" || word == "and" || word == "or" || word == "not";
    if (word.empty() || is_keyword) refuse("expected a number or a name " + where());
    rest_.remove_prefix(word.size());
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) return number(word);
    if (word == "True" || word == "False") return word == "True";
    return take("(") ? call(word) : resolve_(word);
  }

  std::string_view source_;
  std::string_view rest_;
  const NameResolver& resolve_;
  int depth_ = 0;
};

}  // namespace

Dim parse_dim(std::string_view source, const NameResolver& resolve) { return Parser(source, resolve).parse(); }

std::vector<std::string_view> names_in(std::string_view source) {
  Symbols scratch;
  std::vector<std::string_view> names;
  parse_dim(source, [&](std::string_view name) {
    names.push_back(name);
    return scratch.size(name);
  });
  return names;
}

}  // namespace slicewise

#include "import/files/variables.hpp"

#include "base/limits.hpp"
#include "import/files/shell_syntax.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"

namespace accelplan {
namespace {

constexpr int64_t kLeastBudget = 16 << 20, kBudgetPerByte = 32;
constexpr size_t kCostOfAStep = 32;

// Whole numbers with + - * / % and brackets. Empty for anything else.
class Arithmetic {
 public:
  Arithmetic(std::string_view text, const Variables &variables) : text_(text), variables_(variables) {}

  std::optional<int64_t> value() {
    const auto result = sum(0);
    return trim(text_).empty() ? result : std::nullopt;
  }

 private:
  char take(std::string_view signs) {
    text_ = trim(text_);
    if (text_.empty() || !contains(signs, text_.substr(0, 1))) return 0;
    return std::exchange(text_, text_.substr(1)).front();
  }

  static std::optional<int64_t> apply(char sign, std::optional<int64_t> a, std::optional<int64_t> b) {
    if (!a || !b) return std::nullopt;
    if (sign == '/' || sign == '%') return *b > 0 ? std::optional(sign == '/' ? *a / *b : *a % *b) : std::nullopt;
    int64_t result = 0;
    const bool overflows = sign == '+'   ? __builtin_add_overflow(*a, *b, &result)
                           : sign == '-' ? __builtin_sub_overflow(*a, *b, &result)
                                         : __builtin_mul_overflow(*a, *b, &result);
    return overflows ? std::nullopt : std::optional(result);
  }

  std::optional<int64_t> sum(int64_t depth) {
    auto result = product(depth);
    while (const char sign = take("+-")) result = apply(sign, result, product(depth));
    return result;
  }

  std::optional<int64_t> product(int64_t depth) {
    auto result = operand(depth);
    while (const char sign = take("*/%")) result = apply(sign, result, operand(depth));
    return result;
  }

  std::optional<int64_t> operand(int64_t depth) {
    if (depth < limits::kNesting && take("(") != 0) {
      const auto result = sum(depth + 1);
      return take(")") != 0 ? result : std::nullopt;
    }
    const std::string_view word = text_.substr(0, name_length(text_));
    text_.remove_prefix(word.size());
    if (word.empty() || is_digit(word.front())) return parse_integer(word);
    const auto items = variables_.find(word);
    return items && items->size() == 1 ? parse_integer(items->front()) : std::nullopt;
  }

  std::string_view text_;
  const Variables &variables_;
};

// What $'...' holds.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
      continue;
    }
    int code = 0;
    const size_t first = at;
    while (at < first + 3 && at + 1 < text.size() && is_digit(text[at + 1])) code = code * 8 + (text[++at] - '0');
    const char c = at > first ? static_cast<char>(code) : text[++at];
    plain += at == first + 1 && c == 'n' ? '\n' : at == first + 1 && c == 't' ? '\t' : c == 0 ? ' ' : c;
  }
  return plain;
}

}  // namespace

size_t name_length(std::string_view text) {
  const auto ends_name = [](char c) { return !has_only_alphanumerics_and("_", {&c, 1}); };
  return static_cast<size_t>(std::ranges::find_if(text, ends_name) - text.begin());
}

ShellBudget::ShellBudget(std::string_view file, size_t file_size)
    : place{file}, left_(kLeastBudget + kBudgetPerByte * static_cast<int64_t>(file_size)) {}

void ShellBudget::spend(size_t bytes) {
  left_ -= static_cast<int64_t>(bytes + kCostOfAStep);
  if (left_ < 0) fail_at(place, Status::limit, "too_large", "the variables, loops and functions here expand too far");
}

ShellBudget::Level::Level(ShellBudget &budget) : budget_(budget) {
  if (budget.depth_ >= limits::kNesting) {
    fail_at(budget.place, Status::limit, "too_deep", "commands are nested more than {} deep", limits::kNesting);
  }
  ++budget.depth_;
}

// The words that one word becomes.
class Variables::Fields {
 public:
  Fields(Words &words, ShellBudget &budget, bool splits) : words_(words), budget_(budget), splits_(splits) {}

  void add(std::string_view text) {
    budget_.spend(text.size());
    if (!std::exchange(is_open_, true)) words_.emplace_back();
    words_.back() += text;
  }

  void add_value(const Words &items, bool is_quoted) {
    for (const std::string &item : items) {
      if (&item != &items.front()) splits_ ? close() : add(" ");
      if (is_quoted || !splits_) {
        add(item);
        continue;
      }
      for (const std::string_view piece : split_words(item)) {
        if (piece.data() != item.data()) close();
        add(piece);
      }
      if (!item.empty() && is_space(item.back())) close();
    }
  }

  void close() { is_open_ = false; }

 private:
  Words &words_;
  ShellBudget &budget_;
  bool splits_, is_open_ = false;
};

std::optional<Words> Variables::find(std::string_view name) const {
  if (name == "*") return find("@");
  if (const auto place = parse_integer(name)) {
    const Words all = arguments();
    if (*place < 1 || *place > std::ssize(all)) return std::nullopt;
    return Words{all[static_cast<size_t>(*place - 1)]};
  }
  const auto found = values_.find(name);
  const std::optional<Words> none, &own = found != values_.end() ? found->second.items : none;
  if (!own || (own->size() == 1 && has_unknown(own->front()))) {
    if (auto given = outside_(name)) return Words{std::move(*given)};
  }
  for (size_t i = 0; own && i < own->size(); ++i) budget_.spend((*own)[i].size());
  return own;
}

void Variables::set(std::string_view name, std::optional<Words> items) {
  // So that a message names the variable to pass.
  if (items && items->size() == 1 && has_unknown(items->front()) && items->front().ends_with(kUnknownEnd) &&
      items->front().rfind(kUnknownStart) == 0) {
    items->front() = unknown_text(name);
  }
  budget_.spend(name.size());
  journal_.emplace_back(name, std::exchange(values_[std::string(name)].items, std::move(items)));
}

NamedTexts Variables::exported() const {
  NamedTexts variables;
  for (const auto &[name, value] : values_) {
    budget_.spend(name.size());
    if (const auto items = value.is_exported ? find(name) : std::nullopt)
      variables.emplace_back(name, join(*items, " "));
  }
  return variables;
}

Variables::Changes Variables::take_back(size_t mark) {
  Changes changes;
  for (; journal_.size() > mark; journal_.pop_back()) {
    auto &[name, before] = journal_.back();
    changes.emplace(name, std::exchange(values_[name].items, std::move(before)));
  }
  return changes;
}

void Variables::make_uncertain(const Changes &changes) {
  for (const auto &[name, after] : changes) {
    std::optional<Words> before = find(name);
    if (before == after) continue;
    // What only may have grown, as a list of flags does, keeps its start.
    const bool has_grown = before && after && join(*after, " ").starts_with(join(*before, " ") + " ");
    if (!has_grown) before.emplace();
    before->push_back(unknown_text(name));
    set(name, std::move(before));
  }
}

void Variables::expand(std::string_view word, Words &fields) {
  Fields into(fields, budget_, /*splits=*/true);
  expand_into(word, /*is_quoted=*/false, into);
}

std::string Variables::expand_whole(std::string_view word) {
  Words words;
  Fields into(words, budget_, /*splits=*/false);
  expand_into(word, /*is_quoted=*/false, into);
  return words.empty() ? "" : std::move(words.front());
}

std::string Variables::interpolate(std::string_view text) {
  Words words;
  Fields into(words, budget_, /*splits=*/false);
  for (size_t at = 0; at < text.size();) {
    const size_t dollar = std::min(text.find('$', at), text.size());
    const bool is_escaped = dollar > at && text[dollar - 1] == '\\';
    into.add(text.substr(at, dollar - at - (is_escaped && dollar < text.size() ? 1 : 0)));
    if (dollar == text.size()) break;
    if (is_escaped || text.substr(dollar, 2) == "$$") {
      into.add("$");
      at = dollar + (is_escaped ? 1 : 2);
    } else {
      at = expand_dollar(text, dollar, /*is_quoted=*/true, into);
    }
  }
  return words.empty() ? "" : std::move(words.front());
}

void Variables::expand_into(std::string_view word, bool is_quoted, Fields &fields) {
  const ShellBudget::Level level(budget_);
  for (size_t at = 0; at < word.size();) {
    const char c = word[at];
    const bool is_escaped_text = !is_quoted && word.substr(at, 2) == "$'";
    if (c == '\\' && at + 1 < word.size()) {
      const std::string_view next = word.substr(at + 1, 1);
      if (next != "\n") fields.add(is_quoted && !contains("$`\"\\", next) ? word.substr(at, 2) : next);
      at += 2;
    } else if (c == '"' || c == '`' || (c == '\'' && !is_quoted) || is_escaped_text) {
      const size_t end = std::min(end_of_shell_group(word, at), word.size() + 1), first = at + (c == '$' ? 2 : 1);
      const std::string_view inside = word.substr(first, end - 1 - first);
      if (c == '"' && !inside.empty()) {
        expand_into(inside, /*is_quoted=*/true, fields);
      } else {
        fields.add(c == '`' ? unknown_text() : c == '$' ? unescaped(inside) : std::string(inside));
      }
      at = end;
    } else if (c == '$') {
      at = expand_dollar(word, at, is_quoted, fields);
    } else {
      const size_t end = std::min(word.find_first_of("\\\"'`$", at + 1), word.size());
      fields.add_value({std::string(word.substr(at, end - at))}, is_quoted);
      at = end;
    }
  }
}

size_t Variables::expand_dollar(std::string_view text, size_t at, bool is_quoted, Fields &fields) {
  const std::string_view rest = text.substr(at + 1);
  if (rest.starts_with('(') || rest.starts_with('{')) {
    const size_t end = end_of_shell_group(text, at);
    const std::string_view group = text.substr(at, end - at);
    budget_.spend(group.size());
    if (end != std::string_view::npos && rest.starts_with('{')) {
      expand_braces(group.substr(2, group.size() - 3), is_quoted, fields);
    } else {
      fields.add(rest.starts_with("((") ? arithmetic(group.substr(1)) : unknown_text());
    }
    return at + group.size();
  }
  const bool is_special = !rest.empty() && (is_digit(rest[0]) || contains("@*#?$!", rest.substr(0, 1)));
  const size_t length = is_special ? 1 : name_length(rest);
  length > 0 ? expand_braces(rest.substr(0, length), is_quoted, fields) : fields.add("$");
  return at + 1 + length;
}

void Variables::expand_braces(std::string_view inside, bool is_quoted, Fields &fields) {
  const std::string_view name = inside.substr(0, std::max<size_t>(name_length(inside), 1));
  std::string_view rest = inside.substr(name.size());
  if (rest.starts_with("[@]") || rest.starts_with("[*]")) rest.remove_prefix(3);
  const std::optional<Words> value = find(name);
  const bool counts_empty = rest.starts_with(':');
  const bool is_set = value && !(counts_empty && std::ranges::all_of(*value, &std::string::empty));
  if (counts_empty) rest.remove_prefix(1);
  const char operation = rest.empty() ? '?' : rest.front();

  has_taken_default_ |= !is_set && (operation == '-' || operation == '=') && is_variable_name(name);
  if (operation == '+') {
    if (is_set) expand_into(rest.substr(1), is_quoted, fields);
  } else if (operation == '-' && !is_set) {
    if (is_quoted) fields.add("");
    expand_into(rest.substr(1), is_quoted, fields);
  } else if (operation == '=' && !is_set) {
    const Words given{expand_whole(rest.substr(1))};
    set(name, given);
    fields.add_value(given, is_quoted);
  } else if (is_set && contains("-=?", {&operation, 1})) {
    fields.add_value(*value, is_quoted);
  } else {
    fields.add(unknown_text(is_digit(name.empty() ? '0' : name.front()) ? "" : name));
  }
}

std::string Variables::arithmetic(std::string_view expression) {
  const ShellBudget::Level level(budget_);
  const std::string text = interpolate(expression);
  const auto value = Arithmetic(text, *this).value();
  return value ? format("{}", *value) : unknown_text(has_unknown(text) ? unknown_name(text) : "");
}

Words split_shell_words(std::string_view text, ShellBudget &budget) {
  budget.spend(text.size());
  Words words;
  char quote = 0;
  for (bool is_open = false; !text.empty(); text.remove_prefix(1)) {
    if (quote == 0 && text.starts_with("\\\n")) text.remove_prefix(1);
    const char c = text.front();
    if (quote == 0 && is_space(c)) {
      is_open = false;
      continue;
    }
    if (!std::exchange(is_open, true)) words.emplace_back();
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else {
      if (c == '\\' && quote != '\'' && text.size() > 1) text.remove_prefix(1);
      words.back() += text.front();
    }
  }
  return words;
}

}  // namespace accelplan

#include "triton/parser.hpp"

#include <algorithm>
#include <charconv>

#include "base/document.hpp"
#include "base/embedded.hpp"
#include "base/lasting.hpp"
#include "base/limits.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "triton/lexer.hpp"

namespace accelplan::triton {
namespace {

constexpr int64_t kMostValues = int64_t{1} << 20;
constexpr size_t kMostSuggestedFields = 100;

const Field kLeftOut;

Document read_config_schema() {
  return Document::from_json(embedded_file("triton/fields.json").value_or(""), "fields.json");
}

Node config_schema() { return lasting<read_config_schema>().root(); }

struct FieldType {
  std::string_view field, name;
  bool is_repeated = false, is_choice = false;
};

// From a schema's "repeated int64".
FieldType field_type(Node declared) {
  const std::string_view text = declared.text();
  return {declared.key(), text.substr(text.rfind(' ') + 1), text.starts_with("repeated "), text.starts_with("oneof ")};
}

bool is_float_literal(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "inf" || word == "infinity" || word == "nan") return true;
  return parse_real(text.substr(0, text.size() - (word.ends_with('f') ? 1 : 0))).has_value();
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file, std::vector<Problem> &problems)
      : lexer_(text, file), problems_(problems) {}

  Field parse() {
    Field root{.line = 1};
    read_members(root, config_schema()["messages"]["ModelConfig"], '\0', 0);
    return root;
  }

 private:
  [[noreturn]] void fail_expected(const Token &token, std::string_view expected, std::string_view field) const {
    const std::string where = field.empty() ? "" : format(" for {}", quote(field));
    if (token.kind == Token::Kind::placeholder) {
      const std::string_view placeholder = token.text.substr(token.text.find('$'));
      fail_at(lexer_.location(token), Status::parse, "placeholder",
              "the placeholder {}{} is not filled in; set {}=VALUE", placeholder, where,
              placeholder.substr(2, placeholder.size() - 3));
    }
    std::string found = quote(token.text);
    if (token.kind == Token::Kind::end) found = "the end of the file";
    if (token.kind == Token::Kind::string)
      found = "the quoted text " + quote(token.text.substr(1, token.text.size() - 2));
    fail_at(lexer_.location(token), Status::parse, "syntax", "expected {}{}, not {}", expected, where, found);
  }

  void count_value() {
    if (++values_ <= kMostValues) return;
    fail_at(lexer_.location(lexer_.peek()), Status::limit, "too_large", "the file has over {} values", kMostValues);
  }

  // `message` is missing from the schema inside an unknown field. `closer` is NUL for the file's end.
  void read_members(Field &parent, Node message, char closer, int64_t depth) {
    std::vector<FieldType> given;
    while (closer == '\0' ? lexer_.peek().kind != Token::Kind::end : !lexer_.take_if(closer)) {
      const Token name = lexer_.take();
      if (name.kind != Token::Kind::word) {
        fail_expected(name, closer == '\0' ? "a field's name" : format("a field's name or \"{}\"", closer),
                      parent.name);
      }
      count_value();
      if (const Node declared = message[name.text]) {
        const FieldType type = field_type(declared);
        check_first(name, type, given);
        read_field(parent, type, name.line, depth);
        if (!type.is_repeated && is_set(parent.members.back(), type)) given.push_back(type);
      } else {
        if (message) note_unknown(name, message);
        Field skipped;
        read_field(skipped, {.field = name.text, .is_repeated = true}, name.line, depth);
      }
      if (!lexer_.take_if(',')) lexer_.take_if(';');
    }
  }

  // proto3 cannot tell a scalar at its default from one that is left out.
  static bool is_set(const Field &value, const FieldType &type) {
    return type.is_choice || config_schema()["messages"][type.name] || value.number != 0 ||
           (type.name == "string" && !value.text.empty());
  }

  void check_first(const Token &name, const FieldType &type, const std::vector<FieldType> &given) const {
    for (const FieldType &earlier : given) {
      if (earlier.field == type.field) {
        fail_at(lexer_.location(name), Status::parse, "duplicate_field", "{} is given twice", quote(name.text));
      }
      if (earlier.is_choice && type.is_choice) {
        fail_at(lexer_.location(name), Status::parse, "oneof_conflict", "{} cannot go with {}; keep one",
                quote(name.text), quote(earlier.field));
      }
    }
  }

  void note_unknown(const Token &name, Node message) {
    std::vector<std::string_view> names;
    if (problems_.size() < kMostSuggestedFields) {
      for (const Node field : message) names.push_back(field.key());
    }
    const std::string hint = did_you_mean(name.text, names);
    problems_.push_back(
        {"unknown_field", format("{} has no field {}{}", message.key(), quote(name.text), hint), name.line});
  }

  // The type's name is empty for an unknown field.
  void read_field(Field &parent, const FieldType &type, int64_t line, int64_t depth) {
    const Node message = config_schema()["messages"][type.name];
    const bool has_colon = lexer_.take_if(':');
    if (!has_colon && !message && !type.name.empty()) fail_expected(lexer_.peek(), "\":\"", type.field);
    const auto read_item = [&](int64_t item_line) {
      count_value();
      Field &item = parent.members.emplace_back(Field{type.field, item_line});
      const bool opens = lexer_.peek().text == "{" || lexer_.peek().text == "<";
      if (message || (type.name.empty() && (opens || !has_colon))) {
        read_message(item, message, depth + 1);
      } else {
        read_scalar(item, type.name);
      }
    };
    if (!type.is_repeated || !lexer_.take_if('[')) return read_item(line);
    for (bool first = true; !lexer_.take_if(']'); first = false) {
      if (!first && !lexer_.take_if(',')) fail_expected(lexer_.peek(), R"("," or "]")", type.field);
      read_item(lexer_.peek().line);
    }
  }

  void read_message(Field &item, Node message, int64_t depth) {
    if (depth > limits::kNesting) {
      fail_at(lexer_.location(lexer_.peek()), Status::limit, "too_deep", "fields are nested more than {} deep",
              limits::kNesting);
    }
    const bool angled = lexer_.take_if('<');
    if (!angled && !lexer_.take_if('{')) fail_expected(lexer_.peek(), "\"{\"", item.name);
    read_members(item, message, angled ? '>' : '}', depth);
  }

  void read_scalar(Field &item, std::string_view type) {
    if (type == "string" || (type.empty() && lexer_.peek().kind == Token::Kind::string)) {
      if (lexer_.peek().kind != Token::Kind::string) fail_expected(lexer_.peek(), "quoted text", item.name);
      while (lexer_.peek().kind == Token::Kind::string) item.text += lexer_.unescape(lexer_.take());
    } else if (type == "float" || type.empty()) {
      lexer_.take_if('-');
      const Token token = lexer_.take();
      const bool is_plain = token.kind == Token::Kind::word || token.kind == Token::Kind::number;
      if (!is_plain || !(type.empty() || is_float_literal(token.text))) fail_expected(token, "a number", item.name);
      item.number = parse_real(token.text) == 0.0 ? 0 : 1;  // only whether it is set matters
    } else if (type == "bool") {
      item.number = read_boolean(item.name);
    } else if (const Node names = config_schema()["enums"][type]) {
      read_enum(item, names);
    } else {
      item.number = read_integer(item.name, type, "a whole number");
    }
  }

  int64_t read_boolean(std::string_view field) {
    if (lexer_.peek().kind == Token::Kind::number) return read_integer(field, "bool", "true or false");
    const Token token = lexer_.take();
    if (token.text == "true" || token.text == "True" || token.text == "t") return 1;
    if (token.text == "false" || token.text == "False" || token.text == "f") return 0;
    fail_expected(token, "true or false", field);
  }

  void read_enum(Field &item, Node values) {
    std::vector<std::string_view> names;
    for (const Node value : values) names.push_back(value.text());
    if (lexer_.peek().kind == Token::Kind::word) {
      const Token token = lexer_.take();
      item.number = std::ranges::find(names, token.text) - names.begin();
      if (item.number == std::ssize(names)) {
        fail_at(lexer_.location(token), Status::parse, "unknown_enum", "{} cannot be {}; it is one of {}",
                quote(item.name), quote(token.text), join(names, ", "));
      }
    } else {
      item.number = read_integer(item.name, "int32", format("a bare name such as {}", names.back()));
    }
    const bool is_named = item.number >= 0 && item.number < std::ssize(names);
    item.text = is_named ? std::string(names[static_cast<size_t>(item.number)]) : std::to_string(item.number);
  }

  // A uint64 past the signed range saturates: no check needs more.
  int64_t read_integer(std::string_view field, std::string_view type, std::string_view expected) {
    const bool is_signed = type.starts_with("int"), is_negative = is_signed && lexer_.take_if('-');
    const Token token = lexer_.take();
    if (token.kind != Token::Kind::number) fail_expected(token, expected, field);
    const bool is_hex = token.text.starts_with("0x") || token.text.starts_with("0X");
    const std::string_view digits = token.text.substr(is_hex ? 2 : 0);
    const int base = is_hex ? 16 : digits.starts_with('0') ? 8 : 10;
    uint64_t size = 0;
    const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
    if (digits.empty() || result.ptr != digits.data() + digits.size()) fail_expected(token, expected, field);

    uint64_t most = type == "bool" ? 1 : type.ends_with("32") ? UINT32_MAX : UINT64_MAX;
    if (is_signed) most = most / 2 + (is_negative ? 1 : 0);
    if (result.ec != std::errc() || size > most) {
      fail_at(lexer_.location(token), Status::parse, "out_of_range", "{} is out of range for {}, whose type is {}",
              quote(token.text), quote(field), type);
    }
    return static_cast<int64_t>(is_negative ? 0 - size : std::min<uint64_t>(size, INT64_MAX));
  }

  Lexer lexer_;
  std::vector<Problem> &problems_;
  int64_t values_ = 0;
};

}  // namespace

const Field &Field::operator[](std::string_view member) const {
  const auto found = std::find_if(members.rbegin(), members.rend(), [&](const Field &f) { return f.name == member; });
  return found != members.rend() ? *found : kLeftOut;
}

std::vector<const Field *> Field::all(std::string_view member) const {
  std::vector<const Field *> found;
  for (const Field &field : members) {
    if (field.name == member) found.push_back(&field);
  }
  return found;
}

std::vector<int64_t> Field::numbers(std::string_view member) const {
  std::vector<int64_t> found;
  for (const Field *field : all(member)) found.push_back(field->number);
  return found;
}

Field parse_model_config(std::string_view text, std::string_view file, std::vector<Problem> &problems) {
  return Parser(text, file, problems).parse();
}

}  // namespace accelplan::triton

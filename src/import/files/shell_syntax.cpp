#include "import/files/shell_syntax.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr size_t kNever = std::string_view::npos;

bool opens_shell_group(std::string_view text, size_t at) {
  if (text[at] == '$') return at + 1 < text.size() && contains("({'", text.substr(at + 1, 1));
  return text[at] == '\'' || text[at] == '"' || text[at] == '`';
}

size_t end_of_nested_group(std::string_view text, size_t at, int64_t depth) {
  if (depth > limits::kNesting) return kNever;
  const bool has_dollar = text[at] == '$';
  const char open = text[at += has_dollar ? 1 : 0], close = open == '(' ? ')' : open == '{' ? '}' : open;
  for (++at; at < text.size();) {
    const char c = text[at];
    if (c == close) return at + 1;
    const bool is_quote_in_quotes = open == '"' && (c == '\'' || text.substr(at, 2) == "$'");
    if (c == '\\' && (open != '\'' || has_dollar)) {
      at += 2;
    } else if (open == '(' && c == '#' && is_space(text[at - 1])) {
      at = text.find('\n', at);
    } else if (open != '\'' && open != '`' && !is_quote_in_quotes &&
               (opens_shell_group(text, at) || (open == '(' && c == '('))) {
      at = end_of_nested_group(text, at, depth + 1);
    } else {
      ++at;
    }
  }
  return kNever;
}

class ShellParser {
 public:
  ShellParser(std::string_view text, Location start) : text_(text), place_(start) { advance(); }

  ShellCommand parse() {
    ShellCommand script{.kind = Kind::group};
    while (!token_.empty()) {
      std::ranges::move(parse_list().children, std::back_inserter(script.children));
      if (!token_.empty()) advance();
    }
    return script;
  }

 private:
  using Kind = ShellCommand::Kind;
  struct AwaitedText {
    std::string end;
    std::shared_ptr<HereDocument> document;
  };

  void move_to(size_t end) {
    end = std::min(end, text_.size());
    place_.line += std::ranges::count(text_.substr(at_, end - at_), '\n');
    at_ = end;
  }
  bool comes(std::string_view start) const { return text_.substr(at_).starts_with(start); }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (comes("\\\n")) {
        move_to(at_ + 2);
      } else if (comes("#")) {
        move_to(text_.find('\n', at_));
      } else if (comes(" ") || comes("\t")) {
        ++at_;
      } else {
        return;
      }
    }
  }

  void skip_group() {
    const size_t end = end_of_shell_group(text_, at_);
    if (end == kNever) {
      fail_at(place_, Status::parse, "syntax", "the {} on this line is never closed",
              text_.substr(at_, comes("$") ? 2 : 1));
    }
    move_to(end);
  }

  std::string_view scan_word() {
    const size_t first = at_;
    while (at_ < text_.size()) {
      const bool opens_list = comes("(") && (at_ == first || text_[at_ - 1] == '=');
      if (opens_list || opens_shell_group(text_, at_)) {
        skip_group();
      } else if (contains(" \t\n;&|()<>", text_.substr(at_, 1))) {
        break;
      } else {
        move_to(at_ + (comes("\\") ? 2 : 1));
      }
    }
    return text_.substr(first, at_ - first);
  }

  bool skip_redirection() {
    const size_t mark = comes("&>") ? at_ + 1 : text_.find_first_not_of("0123456789", at_);
    if (mark == kNever || (text_[mark] != '<' && text_[mark] != '>')) return false;
    const size_t end = std::min(text_.find_first_not_of("<>&|-", mark), text_.size());
    const std::string_view sign = text_.substr(mark, end - mark);
    at_ = end;
    if (sign.ends_with("&-")) return true;
    skip_blanks();
    std::string target(scan_word());
    if (sign != "<<" && sign != "<<-") return true;
    const bool is_quoted = std::erase_if(target, [](char c) { return c == '\'' || c == '"' || c == '\\'; }) > 0;
    last_here_document_ = std::make_shared<HereDocument>(HereDocument{.is_literal = is_quoted});
    awaited_.push_back({std::move(target), last_here_document_});
    return true;
  }

  void read_here_documents() {
    for (const AwaitedText &awaited : std::exchange(awaited_, {})) {
      HereDocument &document = *awaited.document;
      document.line = place_.line;
      for (const size_t first = at_; at_ < text_.size();) {
        const std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
        move_to(at_ + line.size() + 1);
        if (trim(line) == awaited.end) break;
        document.text = text_.substr(first, at_ - first);
      }
    }
  }

  // The token is empty at the end.
  void advance() {
    do skip_blanks();
    while (skip_redirection());
    token_line_ = place_.line;
    is_word_ = at_ < text_.size() && (comes("((") || !contains("\n;&|()", text_.substr(at_, 1)));
    if (is_word_) {
      token_ = scan_word();
      return;
    }
    token_ = text_.substr(at_, comes("&&") || comes("||") || comes(";;") ? 2 : 1);
    move_to(at_ + token_.size());
    if (token_ == "\n") read_here_documents();
  }

  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void skip_separators() {
    while (take("\n") || take(";") || take("&") || take("|")) {
    }
  }

  ShellCommand parse_list() {
    constexpr std::string_view kEnds[] = {"", ")", ";;", "}", "then", "elif", "else", "fi", "do", "done", "esac"};
    ShellCommand list{.kind = Kind::group};
    auto follows = ShellCommand::Follows::always;
    std::vector<ShellCommand> &commands = list.children;
    int64_t first_of_chain = 0;
    for (skip_separators(); std::ranges::count(kEnds, token_) == 0; skip_separators()) {
      if (take("&&")) {
        follows = ShellCommand::Follows::success;
      } else if (take("||")) {
        follows = ShellCommand::Follows::failure;
      } else {
        if (follows == ShellCommand::Follows::always) first_of_chain = std::ssize(commands);
        commands.push_back(parse_pipeline());
        commands.back().follows = std::exchange(follows, ShellCommand::Follows::always);
        if (token_ != "&") continue;
        ShellCommand background{.kind = Kind::subshell};
        std::move(commands.begin() + first_of_chain, commands.end(), std::back_inserter(background.children));
        commands.erase(commands.begin() + first_of_chain, commands.end());
        commands.push_back(std::move(background));
        first_of_chain = std::ssize(commands);
      }
    }
    return list;
  }

  ShellCommand parse_pipeline() {
    ShellCommand first = parse_command();
    if (token_ != "|") return first;
    ShellCommand pipeline{.kind = Kind::subshell};
    pipeline.children.push_back(std::move(first));
    while (take("|")) {
      skip_separators();
      pipeline.children.push_back(parse_command());
    }
    return pipeline;
  }

  ShellCommand parse_command() {
    if (++depth_ > limits::kNesting) {
      fail_at(place_, Status::limit, "too_deep", "commands are nested more than {} deep", limits::kNesting);
    }
    ShellCommand command{.line = token_line_};
    if (take("if")) {
      parse_branches(command);
    } else if (take("while") || take("until")) {
      command.kind = Kind::loop;
      command.children.push_back(parse_list());
      parse_loop_body(command);
    } else if (take("for")) {
      command.kind = Kind::each;
      take_words(command);
      if (command.words.size() > 1) command.words.erase(command.words.begin() + 1);  // "in"
      parse_loop_body(command);
    } else if (take("case")) {
      parse_cases(command);
    } else if (take("!")) {
      command.kind = Kind::negation;
      command.children.push_back(parse_pipeline());
    } else if (const bool is_subshell = take("("); is_subshell || take("{")) {
      command = parse_list();
      if (is_subshell) command.kind = Kind::subshell;
      if (!take("}")) take(")");
    } else {
      parse_simple(command);
    }
    --depth_;
    return command;
  }

  void take_words(ShellCommand &command) {
    // Between [[ and ]], && and || belong to the test.
    for (const bool is_test = token_ == "[["; !token_.empty(); advance()) {
      if (!is_word_ && (!is_test || token_ == "\n" || command.words.back() == "]]")) return;
      command.words.push_back(token_);
    }
  }

  void parse_simple(ShellCommand &command) {
    last_here_document_.reset();
    const bool is_function = take("function");
    if (is_function && is_word_) {
      command.words.push_back(token_);
      advance();
    } else {
      take_words(command);
    }
    command.here_document = last_here_document_;
    if (command.words.size() != 1 || !((take("(") && take(")")) || is_function)) return;
    skip_separators();
    command.kind = Kind::function;
    command.children.push_back(token_ == "{" || token_ == "(" ? parse_command() : ShellCommand{});
  }

  void parse_branches(ShellCommand &command) {
    command.kind = Kind::branches;
    do {
      command.children.push_back(parse_list());
      take("then");
      command.children.push_back(parse_list());
    } while (take("elif"));
    if (take("else")) command.children.push_back(parse_list());
    take("fi");
  }

  void parse_loop_body(ShellCommand &command) {
    skip_separators();
    command.children.push_back(take("do") ? parse_list() : ShellCommand{});
    take("done");
  }

  void parse_cases(ShellCommand &command) {
    command.kind = Kind::cases;
    command.words.push_back(token_);
    advance();
    if (!take("in")) return;
    for (skip_separators(); !token_.empty() && !take("esac"); skip_separators()) {
      std::vector<std::string_view> patterns;
      for (; !token_.empty() && !take(")"); advance()) {
        if (is_word_) patterns.push_back(token_);
      }
      command.children.push_back(parse_list());
      command.children.back().words = std::move(patterns);
      take(";;");
    }
  }

  std::string_view text_, token_;
  Location place_;
  size_t at_ = 0;
  int64_t token_line_ = 0, depth_ = 0;
  bool is_word_ = false;
  std::vector<AwaitedText> awaited_;
  std::shared_ptr<HereDocument> last_here_document_;
};

}  // namespace

size_t end_of_shell_group(std::string_view text, size_t at) { return end_of_nested_group(text, at, 0); }

ShellCommand parse_shell(std::string_view text, Location start) { return ShellParser(text, start).parse(); }

}  // namespace accelplan

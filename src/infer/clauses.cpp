#include "infer/clauses.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "base/text.h"

namespace squall::infer {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr auto typography =
    std::to_array<Spelling>({{"’", "'"},
                             {"‘", "'"},
                             {"“", "\""},
                             {"”", "\""},
                             {"—", " ; "},
                             {" – ", " ; "},
                             {"…", "..."},
                             {"**", ""},
                             {"Internal Server Error", "internal server error"},
                             {"Service Unavailable", "service unavailable"},
                             {"Bad Gateway", "bad gateway"},
                             {"Gateway Timeout", "gateway timeout"},
                             {"Too Many Requests", "too many requests"},
                             {"confirmation email", "email"},
                             {"confirmation mail", "email"},
                             {"=", ": "},
                             {"✅", " ok ; "},
                             {"✓", " ok ; "},
                             {"❌", " failed ; "},
                             {"✗", " failed ; "}});
constexpr auto contractions = std::to_array<Spelling>({{"cannot", "can not"},
                                                       {"can't", "can not"},
                                                       {"won't", "will not"},
                                                       {"n't", " not"},
                                                       {"'ve", " have"},
                                                       {"'m", " am"},
                                                       {"'re", " are"},
                                                       {"'ll", " will"},
                                                       {"'d", " would"},
                                                       {"it's", "it is"},
                                                       {"that's", "that is"},
                                                       {"there's", "there is"},
                                                       {"here's", "here is"},
                                                       {"let's", "let me"}});

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

std::string spelled_out(std::string word) {
  for (const auto& [ending, full] : contractions)
    if (word.ends_with(ending)) return word.substr(0, word.size() - ending.size()).append(full);
  return word;
}

// Where the quotation that opens at `from` closes, if one does.
std::size_t end_of_quotation(std::string_view line, std::size_t from) {
  const char mark = line[from];
  if (!contains("\"'`", {&mark, 1}) || (from > 0 && is_alphanumeric(line[from - 1]))) return npos;
  auto end = line.find(mark, from + 1);
  while (end != npos && end + 1 < line.size() && is_letter(line[end + 1]))
    end = line.find(mark, end + 1);
  return end;
}

std::string without_quotations(std::string_view line) {
  std::string rest;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto end = end_of_quotation(line, at);
    if (end == npos) {
      rest += line[at] == '\t' ? ' ' : line[at];
      continue;
    }
    rest += line[end - 1] == '.' ? "X_X." : "X_X";
    at = end;
  }
  return rest;
}

class ClauseSplitter {
 public:
  void add_line(std::string_view line) {
    const auto marker = line.substr(0, line.find(' '));
    listed_ = is_one_of(marker, {"-", "*", "•", "|"}) ||
              (marker.size() <= 3 && is_digit(marker[0]) &&
               contains(".)", marker.substr(marker.size() - 1)));
    auto plain = without_quotations(listed_ ? line.substr(marker.size()) : line);
    // In a line of capitals, they mark no names.
    if (plain == upper(plain)) plain = lower(plain);
    for (const auto chunk : split(plain, ' ')) add_chunk(chunk);
    end_sentence(line.ends_with(':') ? ":" : "");
  }

  std::vector<Clause> finish() { return std::move(clauses_); }

 private:
  void add_chunk(std::string_view chunk) {
    const auto from = std::ranges::find_if(chunk, is_alphanumeric);
    const auto to = std::find_if(chunk.rbegin(), chunk.rend(), is_alphanumeric).base();
    const auto marks = from < to ? std::string_view(to, chunk.end()) : chunk;
    if (from < to) add_word({from, to});
    if (marks.find_first_of(".!?") != npos && !is_one_of(previous_, {"mr", "ms", "mrs", "dr"}))
      end_sentence(marks);
    else if (contains(marks, ";") || chunk == "-" || chunk == "|")
      end_clause();
    else if (contains(marks, ":"))
      append(":");
    after_comma_ = contains(marks, ",");
    if (after_comma_ && !current_.words.empty())
      current_.first_comma = std::min(current_.first_comma, current_.words.size());
  }

  void add_word(std::string_view written) {
    // The name of an exception's class.
    if (written.size() > 9 && (written.ends_with("Error") || written.ends_with("Exception")))
      written = "error";
    const auto word = spelled_out(lower(written));
    const auto head = std::string_view(word).substr(0, word.find(' '));
    const bool opens = current_.words.empty() || previous_ == ":";
    const bool shouted = written.size() > 1 && std::ranges::all_of(written, is_capital) &&
                         is_one_of(word, {"ok", "not", "failed", "error", "done", "success"});
    const bool is_name = (is_capital(written[0]) && !opens && head != "i" && !shouted) ||
                         (written.find_first_of("_/@.") != npos && !is_digit(written[0]));
    if (is_name) {
      if (previous_ != "X") append("X");
    } else if (is_one_of(head, {"but", "however", "although", "though", "except"})) {
      end_clause();
      current_.contrast = true;
    } else {
      const bool new_subject = is_one_of(head, {"i", "we", "it", "could", "please", "then"});
      if ((previous_ == "and" && (new_subject || comma_before_and_)) ||
          (after_comma_ && (new_subject || head == "so")))
        end_clause();
      comma_before_and_ = after_comma_;
      append(word);
    }
    if (is_name) previous_ = is_one_of(word, {"mr", "ms", "mrs", "dr"}) ? word : "X";
  }

  void append(std::string_view word) {
    current_.words.append(current_.words.empty() ? "" : " ").append(word);
    current_.length += word == ":" ? 0 : 1;
    previous_ = word;
  }

  void end_clause() {
    if (current_.words.empty()) return;
    current_.sentence = sentence_;
    current_.listed = listed_;
    clauses_.push_back(std::exchange(current_, {}));
  }

  void end_sentence(std::string_view marks) {
    end_clause();
    for (auto last = clauses_.rbegin(); last != clauses_.rend() && last->sentence == sentence_;
         ++last) {
      last->question = contains(marks, "?");
      last->full_stop = !marks.empty();
    }
    if (!clauses_.empty()) sentence_ = clauses_.back().sentence + 1;
    previous_.clear();
  }

  std::vector<Clause> clauses_;
  Clause current_;
  std::string previous_;
  int sentence_ = 0;
  bool listed_ = false;
  bool after_comma_ = false;
  bool comma_before_and_ = false;
};

}  // namespace

std::vector<Clause> clauses_of(std::string_view text) {
  std::string plain(text);
  for (const auto& [mark, spelling] : typography) plain = replace_all(plain, mark, spelling);
  ClauseSplitter splitter;
  bool in_code = false;
  for (const auto untrimmed : split(plain, '\n')) {
    const auto line = trim(untrimmed);
    if (line.starts_with("```"))
      in_code = !in_code;
    else if (!in_code && !line.empty() && !line.starts_with('>'))
      splitter.add_line(line);
  }
  return splitter.finish();
}

}  // namespace squall::infer

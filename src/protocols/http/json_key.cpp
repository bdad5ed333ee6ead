#include <boost/json/basic_parser_impl.hpp>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/call.h"

namespace squall::protocols {
namespace {

namespace bj = boost::json;

// Follows the pointer through the parser's events, and stops the parser at the value.
class Seeker {
 public:
  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_key_size = -1;
  static constexpr std::size_t max_string_size = -1;

  explicit Seeker(std::string_view pointer) : pointer_(pointer) {}
  std::string found;

  using Text = bj::string_view;
  using Error = bj::error_code;
  bool on_document_begin(Error& /*error*/) { return true; }
  bool on_document_end(Error& /*error*/) { return true; }
  bool on_object_begin(Error& /*error*/) { return enter(false); }
  bool on_array_begin(Error& /*error*/) { return enter(true); }
  bool on_object_end(std::size_t /*size*/, Error& /*error*/) { return leave(); }
  bool on_array_end(std::size_t /*size*/, Error& /*error*/) { return leave(); }
  bool on_key_part(Text text, std::size_t /*size*/, Error& /*error*/) { return gather(text); }
  bool on_key(Text text, std::size_t /*size*/, Error& /*error*/) {
    gather(text);
    step(replace_all(replace_all(text_, "~", "~0"), "/", "~1"));
    text_.clear();
    return true;
  }
  bool on_string_part(Text text, std::size_t /*size*/, Error& /*error*/) {
    return path_ != pointer_ || gather(text);
  }
  bool on_number_part(Text text, Error& /*error*/) { return path_ != pointer_ || gather(text); }
  bool on_string(Text text, std::size_t /*size*/, Error& error) { return value(text, error); }
  bool on_int64(std::int64_t /*number*/, Text text, Error& error) { return value(text, error); }
  bool on_uint64(std::uint64_t /*number*/, Text text, Error& error) { return value(text, error); }
  bool on_double(double /*number*/, Text text, Error& error) { return value(text, error); }
  bool on_bool(bool /*value*/, Error& /*error*/) { return next(); }
  bool on_null(Error& /*error*/) { return next(); }
  bool on_comment_part(Text /*text*/, Error& /*error*/) { return true; }
  bool on_comment(Text /*text*/, Error& /*error*/) { return true; }

 private:
  struct Level {
    std::size_t path_size;
    bool is_array;
    std::size_t index = 0;
  };

  bool gather(Text text) {
    text_.append(text.data(), text.size());
    return true;
  }
  void step(const std::string& token) {
    path_.resize(levels_.back().path_size);
    path_.append("/").append(token);
  }
  bool enter(bool is_array) {
    levels_.push_back({path_.size(), is_array});
    if (is_array) step("0");
    return true;
  }
  bool leave() {
    levels_.pop_back();
    return next();
  }
  bool next() {
    if (!levels_.empty() && levels_.back().is_array) step(std::to_string(++levels_.back().index));
    return true;
  }
  bool value(Text text, Error& error) {
    if (path_ != pointer_) return next();
    gather(text);
    found = text_;
    error = bj::error::extra_data;
    return false;
  }

  std::string_view pointer_;
  std::string path_;
  std::string text_;
  std::vector<Level> levels_;
};

}  // namespace

std::string json_key(std::string_view body, std::string_view pointer) {
  bj::basic_parser<Seeker> parser(bj::parse_options{}, pointer);
  bj::error_code error;
  body = body.substr(0, limits::key_search_bytes);
  parser.write_some(true, body.data(), body.size(), error);
  return parser.handler().found;
}

}  // namespace squall::protocols

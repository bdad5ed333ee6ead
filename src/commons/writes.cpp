#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/publish.h"
#include "commons/removal.h"
#include "commons/reply.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

// Turns a UsageError from reading the body into a 400. One from the database must not become a 400.
template <class Read>
auto from_body(const Read& read) {
  try {
    return read();
  } catch (const Refused&) {
    throw;
  } catch (const UsageError& error) {
    throw Refused(400, fmt::format("the body cannot be used: {}", error.what()));
  }
}

// A small JSON body. An unknown key is refused, so that nobody thinks a key such as "by" took
// effect.
class Form {
 public:
  Form(std::string_view body, const std::vector<std::string>& keys)
      : value_(from_body([&] { return json::parse(body); })) {
    if (!value_.is_object()) throw Refused(400, "the body must be a JSON object");
    for (const auto& member : value_.get_object())
      if (std::ranges::count(keys, std::string_view(member.key())) == 0)
        throw Refused(400, fmt::format("unknown key \"{}\"; the keys are {}",
                                       printable(shorten(member.key(), 100)), join(keys, ", ")));
  }

  template <class T>
  std::optional<T> given(std::string_view key) const {
    std::optional<T> value;
    if (const auto* found = value_.get_object().if_contains(key))
      from_body([&] { json::read(*found, value, key); });
    return value;
  }

  template <class T>
  T needed(std::string_view key) const {
    const auto value = given<T>(key);
    if (!value) throw Refused(400, fmt::format("\"{}\" is missing", key));
    return *value;
  }

  std::string prose(std::string_view key) const {
    const std::string text(trim(replace_all(needed<std::string>(key), "\r\n", "\n")));
    if (text.empty()) throw Refused(400, fmt::format("\"{}\" is empty", key));
    if (text.size() > limits::note_bytes)
      throw Refused(413, fmt::format("\"{}\" is over {} bytes", key, limits::note_bytes));
    return text;
  }

 private:
  bj::value value_;
};

// `complete` checks the entry against the record, and may add to it.
Reply append_one(const AuthorizedRequest& request, Entry entry,
                 const std::function<void(const ProjectReader&, Entry&)>& complete = {}) {
  entry.author = request.token->holder;
  Number number = 0;
  write_to(request.database, request.project.name, [&](ProjectWriter& writer) {
    if (writer.project.entries == 0) throw not_found();
    if (complete) complete(writer, entry);
    number = writer.append(entry);
  });
  return json_reply({{"entry", number}, {"page", fmt::format("entries/{}.html", number)}}, 201);
}

}  // namespace

Reply post_run(const AuthorizedRequest& request) {
  const auto publication = from_body([&] { return publication_from(request.body); });
  Receipt receipt;
  write_to(request.database, request.project.name, [&](ProjectWriter& writer) {
    receipt = publish(writer, request.token->holder, publication);
  });
  return json_reply({{"entry", receipt.entry},
                     {"page", "runs/" + report::slug(publication.run.run) + ".html"},
                     {"acceptances", receipt.acceptances},
                     {"not_updated", json::write(receipt.not_updated)}},
                    receipt.created ? 201 : 200);
}

Reply post_note(const AuthorizedRequest& request) {
  const Form form(request.body, {"text", "run", "experiment"});
  return append_one(
      request,
      {.kind = Entry::Kind::note,
       .run = form.given<std::string>("run").value_or(""),
       .experiment = form.given<std::string>("experiment").value_or(""),
       .text = form.prose("text")},
      [](const ProjectReader& reader, const Entry& note) {
        if (!note.run.empty() && !reader.last_in(topic::run(report::slug(note.run))))
          throw Refused(422, "the project has no such run");
        if (!note.experiment.empty() && !reader.summary(report::slug(note.experiment)))
          throw Refused(422, "the project has no such experiment");
      });
}

Reply post_correction(const AuthorizedRequest& request) {
  const Form form(request.body, {"corrects", "text"});
  return append_one(request,
                    {.kind = Entry::Kind::correction,
                     .text = form.prose("text"),
                     .corrects = form.needed<Number>("corrects")},
                    [](const ProjectReader& reader, Entry& correction) {
                      const auto wrong = reader.brief(*correction.corrects);
                      if (!wrong) throw Refused(422, "the project has no such entry");
                      correction.run = wrong->run;
                      correction.experiment = wrong->experiment;
                    });
}

Reply post_visibility(const AuthorizedRequest& request) {
  const Form form(request.body, {"public"});
  return append_one(request,
                    {.kind = Entry::Kind::visibility, .is_public = form.needed<bool>("public")});
}

Reply post_removal(const AuthorizedRequest& request) {
  const Form form(request.body, {"text", "reason"});
  const auto text = form.needed<std::string>("text");
  const auto reason = form.prose("reason");
  if (request.project.entries == 0) throw not_found();
  const auto removed =
      remove_text(request.reader(), request.intake_project, request.token->holder, text, reason);
  return json_reply({{"entry", removed.entry},
                     {"page", fmt::format("entries/{}.html", removed.entry)},
                     {"removed_from", removed.entries},
                     {"kept_in_names", removed.kept}},
                    201);
}

}  // namespace squall::commons

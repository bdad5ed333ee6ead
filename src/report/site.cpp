#include "report/site.h"

#include "report/page/frame.h"
#include "report/site/files.h"

namespace squall::report {

void write_site(const SiteContent& content, const WriteFile& write) {
  std::set<std::string> runs;
  for (const auto& run : content.runs) runs.insert(run.run);
  for (std::size_t i = 0; i < content.runs.size(); ++i) {
    const auto path = "runs/" + slug(content.runs[i].run);
    write(path + ".json", judge::to_json(content.runs[i]));
    write(path + ".html", run_page(content.runs, i, &runs));
  }
  const auto subjects = subjects_of(content);
  for (const auto& subject : subjects) {
    const auto path = "experiments/" + slug(subject.name);
    write(path + ".json", experiment_json(subject));
    write(path + ".html", experiment_page(subject, content.today, &runs));
  }
  write("feed.xml", feed(content));
  write("index.json", index_json(content, subjects));
  write("index.html", index_page(content, subjects));
}

}  // namespace squall::report

#include "report/html.h"

#include "report/page/frame.h"
#include "report/page/sections.h"
#include "report/phrases.h"

namespace squall::report {

std::string html(const judge::RunResult& run) {
  return document("squall: " + tally(run), run_body(run, nullptr));
}

}  // namespace squall::report

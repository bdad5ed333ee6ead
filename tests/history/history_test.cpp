#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/random.h"
#include "history/file.h"
#include "history/format.h"
#include "history/log.h"

namespace squall::history {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string header = R"({"version":2,"run":"r1"})"
                           "\n";
const std::string lifted = R"({"seq":1,"t_us":5,"task":null,"type":"lifted"})";

class HistoryFile : public testing::Test {
 protected:
  ~HistoryFile() override { std::filesystem::remove(path_); }

  std::vector<std::string> read() const {
    Reader reader(path_);
    std::vector<std::string> lines;
    while (const auto event = reader.next()) lines.push_back(to_line(*event));
    return lines;
  }
  std::vector<std::string> read(const std::string& text) const {
    write_file(path_, text);
    return read();
  }
  void expect_error(const std::string& text, const std::string& place, const char* why) const {
    EXPECT_THAT([&] { read(text); }, ThrowsMessage<UsageError>(
                                         testing::AllOf(HasSubstr(path_ + place), HasSubstr(why))));
  }

  std::string path_ = testing::TempDir() + "squall-history-" + random_hex(12);
};

TEST_F(HistoryFile, ReadsBackLinesOfAnyLength) {
  Writer writer(path_, {.run = "r1", .seed = UINT64_MAX});
  std::vector<std::string> written;
  for (std::size_t size = 4000; size < 4100; ++size) {
    const Event event{size, 1s, "t1", Gap{std::string(size, 'a')}};
    writer.write(event);
    written.push_back(to_line(event));
  }
  writer.flush();
  EXPECT_FALSE(writer.failure());
  EXPECT_TRUE(read() == written);
  EXPECT_EQ(Reader(path_).header().seed, UINT64_MAX);
}

TEST_F(HistoryFile, PutsUpWithWhatAnEditorAdds) {
  EXPECT_THAT(read("\xEF\xBB\xBF" + header + "\r\n" + lifted + "\r\n\n" + lifted),
              ElementsAre(lifted, lifted));
}

TEST_F(HistoryFile, ReadsMembersInAnyOrderAndSkipsUnknownOnes) {
  const std::string line =
      R"({"seq":1,"t_us":5,"task":"a","type":"gap","reason":"r","advice":"b","kind":"other"})";
  EXPECT_THAT(
      read(header +
           R"({"advice":"b","reason":"r","seq":1,"t_us":5,"task":"a","type":"gap"})"
           "\n" +
           R"({"seq":1,"t_us":5,"task":"a","type":"gap","reason":"r","new":1,"advice":"b"})"),
      ElementsAre(line, line));
}

TEST_F(HistoryFile, LeavesOutALastLineThatWasCutOff) {
  EXPECT_THAT(read(header + lifted + "\n" + lifted.substr(0, 20)), ElementsAre(lifted));
}

TEST_F(HistoryFile, SaysWhereAndWhyItIsNotAHistory) {
  expect_error("", ":1:", "holds nothing");
  expect_error("version: 1\n", ":1:", "not a JSON object");
  expect_error(R"({"version":1})", ":1:", "\"run\" is missing");
  expect_error(R"({"version":3,"run":"r"})", ":1:", "upgrade squall");
  expect_error(R"({"version":1,"run":"r","experiments":[{"effects":[{"max":-1}]}]})", ":1:", "max");
  expect_error(header + lifted + "\n{\n" + lifted, ":3:", "not a JSON object");
  expect_error(header + R"({"t_us":1,"type":"lifted"})"
                        "\n",
               ":2:", "\"seq\" is missing");
  expect_error(header + R"({"seq":1,"t_us":1,"type":"new"})"
                        "\n",
               ":2:", "type");
  expect_error(header + R"({"seq":1,"t_us":1,"type":"exit","code":"1"})"
                        "\n",
               ":2:", "code");
  expect_error(header + std::string(limits::history_line_bytes + limits::mib, ' '),
               ":2:", "longer than");
}

TEST_F(HistoryFile, OfFormat1IsMigrated) {
  const auto migrated = [&](const std::string& body) {
    write_file(path_,
               R"({"version":1,"run":"r","experiments":[{"name":"a","faults":[{"kind":"outage"}]},)"
               R"({"name":"b","faults":[{"kind":"corrupt"},{"kind":"stream"},{"kind":"model"}]}]})"
               "\n"
               R"({"seq":1,"t_us":0,"type":"experiment-start","name":"b"})"
               "\n"
               R"({"seq":2,"t_us":0,"type":)" +
                   body + "}\n");
    return read().back();
  };
  for (const auto& [old, now] : std::vector<std::pair<std::string, std::string>>{
           {R"("experiment-end","stopped_by":"aborted: why")", R"("aborted":true)"},
           {R"("experiment-end","stopped_by":"halted")", R"("halted"})"},
           {R"("fault","fault":0,"mode":"empty")", R"("kind":"corrupt","mode":"empty")"},
           {R"("fault","fault":1,"mode":"reset")", R"("kind":"stream","mode":"reset")"},
           {R"("fault","fault":2,"mode":"empty")", R"("kind":"model","mode":"empty")"},
           {R"("fault","fault":9,"mode":"restart")", R"("kind":"restart","mode":"restart")"},
           {R"("call-start","name":{"verb":"POST"})", R"("access":"read")"},
           {R"("call-start","name":{"verb":"POST"},"write":true)", R"("access":"write")"},
           {R"("call-start","name":{"verb":"DEL"},"write":true)", R"("access":"remove")"},
           {R"("call-start","name":{"verb":"SET"},"write":true)", R"("access":"overwrite")"},
           {R"("call-end","detail":"stream cut")", R"("status":0,"stream_cut":true})"},
           {R"("call-end","outcome":"unreachable","detail":"its TLS certificate is not trusted")",
            R"("untrusted":true)"},
           {R"("call-end","outcome":"unreachable","detail":"refused")", R"("refused"})"},
           {R"("gap","reason":"the caller hung up before the agent replied")", "caller-left"},
           {R"("answer","likeness":"x")", R"("normalized_digest":"x")"},
           {R"("output","lines":[{"likeness":"x"}])", R"("normalized_digest":"x")"}})
    EXPECT_THAT(migrated(old), HasSubstr(now)) << old;
  EXPECT_THROW(migrated(R"("fault","mode":"unheard-of")"), UsageError);
}

TEST_F(HistoryFile, OfFormat2IsNotSearchedForPhrases) {
  const std::string line =
      R"({"seq":1,"t_us":5,"task":null,"type":"experiment-end","stopped_by":"aborted: no"})";
  EXPECT_THAT(read(header + line), ElementsAre(line));
}

TEST_F(HistoryFile, ThatIsMissingCannotBeRead) {
  EXPECT_THAT([&] { read(); }, ThrowsMessage<UsageError>(HasSubstr("cannot read " + path_)));
}

TEST_F(HistoryFile, ThatCannotBeWrittenDoesNotStopTheRun) {
  Writer writer(path_ + "/no/such/folder", {});
  writer.write({});
  EXPECT_THAT(writer.failure().value_or(""), HasSubstr("cannot write the history"));
}

TEST(Format, KeepsEveryKindOfEvent) {
  std::vector<bool> seen(std::variant_size_v<Body>);
  for (
      const std::string body :
      {R"("experiment-start","name":"é")",
       R"("experiment-end","stopped_by":"halt")",
       R"("trial-start","number":2,"purpose":"recheck")",
       R"("trial-end")",
       R"("task-start","group":"treatment","variant":"bom","must_reject":true)",
       R"("task-close","settled":true)",
       R"("queue","kind":"dead-letter")",
       R"("call-start","name":{"dependency":"a","verb":"b","path":"c","mutation":true},"access":"remove","basis":"assumed","depth":1,"ids":["d"],"shape":{"fields":[{"path":"/id","value":"e"}],"partial":true},"call":1,"role":"model","effects":[0],"declared":"nothing","queue_command":"none","sdk_retry":0,"sdk_timeout_us":9)",
       R"("fault","call":1,"fault":0,"kind":"stream","mode":"reset")",
       R"("answered","call":1,"status":500,"result":"unknown","ids":["a"],"tokens":3,"content":"list")",
       R"("call-end","call":1,"outcome":"abandoned","status":0,"forwarded":true,"due_in_us":7)",
       R"("signal","kind":"failure","source":"reply","text":"no","line":4)",
       R"("output","lines":[{"number":1,"text":"a","normalized_digest":"b"}])",
       R"("exit","code":1,"signal":0,"crash":true,"report_from":0)",
       R"("answer","status":0)",
       R"("verify","result":"wrong")",
       R"("lifted")",
       R"("command","name":{"dependency":"a","verb":"run","path":"git","mutation":false})",
       R"("file","path":"a.txt","route":"b","before":"none","after":"broken-json","added":{"c":2},"removed":{},"sampled":true)",
       R"("reading","says":"partial","source":"model","cause":"none")",
       R"("turn","number":3)",
       R"("background","went_quiet":true)",
       R"("gap","reason":"why","kind":"caller-left")",
       R"("carried","from":1,"by":2,"part":"arguments")",
       R"("transcript","lines":[{"at_us":3,"number":1,"text":"a"}],"answer":"a\nb","loss":"over-limit")",
       R"("heartbeat","name":{"dependency":"a","verb":"b","path":"c","mutation":false},"access":"read","basis":"protocol","depth":0)"}) {
    const auto line = R"({"seq":1,"t_us":5,"task":"t1","type":)" + body + "}";
    EXPECT_EQ(to_line(event_from(line)), line);
    seen[event_from(line).body.index()] = true;
  }
  EXPECT_THAT(seen, testing::Each(true));
}

TEST(Format, WritesAnyBytesAsOneLineThatReadsBack) {
  const auto line = to_line(Event{.body = Gap{"a\n\xff"}});
  EXPECT_EQ(line.find('\n'), std::string::npos);
  EXPECT_THAT(std::get<Gap>(event_from(line).body).reason, HasSubstr("\\xff"));
}

TEST(Log, RecordsOneGapWhenFullAndThenOnlyEndings) {
  Duration now = 7s;
  Log log([&] { return now; }, 2);
  now += 1s;
  for (int i = 0; i < 5; ++i) log.add("t1", Lifted{});
  log.add("t1", TaskClose{});
  const auto& events = log.events();
  ASSERT_EQ(events.size(), 4);
  EXPECT_TRUE(std::holds_alternative<Gap>(events[2].body));
  EXPECT_TRUE(std::holds_alternative<TaskClose>(events[3].body));
  EXPECT_EQ(events[3].seq, 4);
  EXPECT_EQ(events[3].t, 1s);
}

}  // namespace
}  // namespace squall::history

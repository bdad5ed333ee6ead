#include <gmock/gmock.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/pieces.h"
#include "protocols/redis/call.h"
#include "protocols/refusal.h"

namespace squall::protocols {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

// RESP with a space for each line end.
std::string resp(const std::string& words) { return replace_all(words + " ", " ", "\r\n"); }

// Each whole value after its verb, if it has one, then "refused" if reading had to stop.
Strings framed(const Strings& pieces, bool commands) {
  Strings values;
  RespFramer framer(commands);
  std::string value;
  for (const auto& piece : pieces) {
    for (std::string_view input = piece; !input.empty();) {
      value += framer.take(input);
      if (framer.malformed()) return values.emplace_back("refused"), values;
      if (framer.between_values()) values.push_back(framer.verb() + std::exchange(value, {}));
    }
  }
  return values;
}

TEST(Resp, FramesRepliesOfBothVersionsAtAnySplit) {
  Strings replies;
  for (const auto* words :
       {"+OK", "-ERR", ":-1", "$-1", "*-1", "$0 ", "*0", "$4 a b", "*2 *1 :1 $1 *", "_", "#t",
        ",1.5", "(123", "!3 ERR", "=5 txt:a", "%1 +key ~2 :1 :2", ">2 +a +b", "|1 +ttl :3 *1 :7"})
    replies.push_back(resp(words));
  for (const auto& pieces : splits_of(join(replies, ""))) ASSERT_EQ(framed(pieces, false), replies);
}

TEST(Resp, FramesCommandsAndNamesThemAtAnySplit) {
  const auto get = write_command({"get", "k"});
  const auto module = write_command({"json.set", "k", "", "{}"});
  const auto bytes = get + "ping  x\r\n" + module;
  for (const auto& pieces : splits_of(bytes))
    ASSERT_THAT(framed(pieces, true),
                ElementsAre("GET" + get, "PINGping  x\r\n", "JSON.SET" + module));
}

TEST(Resp, RefusesWhatIsNotResp) {
  for (const auto& bytes : {resp("?1"), resp("$x"), resp("$-2"), resp("*99999999999999"), resp(""),
                            std::string("+OK\n"), std::string(limits::resp_line_bytes + 1, '+')})
    EXPECT_THAT(framed({bytes}, false), ElementsAre("refused")) << shorten(bytes, 20);
}

TEST(Resp, ParsesAndWritesBack) {
  const auto bytes = resp("*3 $4 a b %1 +k :1 $-1");
  EXPECT_EQ(write_resp(parse_resp(bytes)), bytes);
  EXPECT_EQ(parse_resp(resp("|1 +ttl :3 +value")).text, "value");
  EXPECT_THAT(parse_command(write_command({"SET", "", "a b"})), ElementsAre("SET", "", "a b"));
  EXPECT_THAT(parse_command("GET  k\r\n"), ElementsAre("GET", "k"));
}

TEST(Resp, ReadsTheStartOfAValueThatIsTooLongOrTooDeep) {
  EXPECT_THAT(parse_command("*999999999\r\n$3\r\nSET\r\n$999999\r\nab"), ElementsAre("SET", "ab"));
  const auto deep = parse_resp(replace_all(std::string(100'000, '*'), "*", "*1\r\n"));
  std::size_t depth = 0;
  for (const auto* value = &deep; !value->items.empty(); value = &value->items.front()) ++depth;
  EXPECT_EQ(depth, limits::resp_depth + 1);
}

Request command(const std::string& line) { return describe_command(parse_command(line), 0); }

Reply answer(const std::string& line, const std::string& words) {
  return describe_reply(command(line), parse_resp(resp(words)));
}

// As "queue|id|bytes".
Strings moved(const std::string& line, const std::string& words) {
  Strings found;
  for (const auto& one : answer(line, words).messages)
    found.push_back(join({one.queue, one.id, one.bytes}, "|"));
  return found;
}

TEST(Redis, NamesACommandByItsKey) {
  for (const auto* line : {"rpush k v", "GET k", "EVALSHA abc 1 k", "BLMPOP 0 1 k LEFT",
                           "XREADGROUP GROUP streams c BLOCK 0 STREAMS k >"})
    EXPECT_EQ(command(line).path, "k") << line;
  EXPECT_FALSE(command("GET k").write);
  EXPECT_TRUE(command("INCR k").write);
  EXPECT_TRUE(command("ping").housekeeping);
  EXPECT_EQ(command("SET k 1").repeat_key, command("SET k 2").repeat_key);
  EXPECT_NE(command("SADD k 1").repeat_key, command("SADD k 2").repeat_key);
  EXPECT_EQ(command("RPUSH k 1").repeat_key, "");
  EXPECT_TRUE(ends_pairing("MONITOR"));
  EXPECT_FALSE(ends_pairing("PUBLISH"));
}

TEST(Redis, GoesByItsOwnFlags) {
  for (const auto* line :
       {"ZREVRANGEBYSCORE k 1 0", "HRANDFIELD k", "JSON.GET k", "EVAL_RO s 1 k"}) {
    EXPECT_FALSE(command(line).write) << line;
    EXPECT_EQ(command(line).path, "k") << line;
  }
  EXPECT_TRUE(command("GETDEL k").write && command("GETDEL k").access_known);
  for (const auto* line : {"EVAL s 1 k", "MY.MODULE k"})
    EXPECT_TRUE(command(line).write && !command(line).access_known) << line;
}

TEST(Redis, KeepsWhatAScriptWroteBeforeItFailed) {
  const auto after = [](const std::string& line, const std::string& error) {
    return describe_reply(command(line), {'-', error}).result;
  };
  for (const auto* error : {"ERR user_script:1: no script: 3f, on @user_script:1.", "sold out",
                            "NOPERM no access script: 3f, on @user_script:2."})
    EXPECT_EQ(after("EVALSHA 3f 1 k", error), Reply::Result::unknown) << error;
  EXPECT_EQ(after("EVALSHA 3f 1 k", "NOSCRIPT No matching script."), Reply::Result::refused);
  EXPECT_EQ(after("INCR k", "ERR value is not an integer"), Reply::Result::refused);
}

TEST(Redis, SaysThatAClusterIsOutOfSight) {
  EXPECT_TRUE(answer("CLUSTER SHARDS", "*0").unseen);
  EXPECT_TRUE(describe_reply(command("GET k"), {'-', "MOVED 1 10.0.0.2:6379"}).unseen);
  EXPECT_FALSE(answer("CLUSTER SLOTS", "-ERR").unseen);
}

TEST(Redis, FindsThePassword) {
  for (const auto* line : {"AUTH pw", "AUTH user pw", "HELLO 3 auth user pw SETNAME n"}) {
    EXPECT_THAT(command(line).secrets, ElementsAre("pw")) << line;
    EXPECT_EQ(command(line).path + command(line).body, "") << line;
  }
}

TEST(Redis, KnowsHowAWorkerReceives) {
  EXPECT_THAT(command("BLPOP a b 0").queue->queues, ElementsAre("a", "b"));
  EXPECT_TRUE(command("BLMOVE a b left RIGHT 0").queue->pops_left);
  EXPECT_FALSE(command("BRPOPLPUSH a b 0").queue->pops_left);
  EXPECT_EQ(command("BRPOPLPUSH a b 0").queue->moves_to, "b");
  EXPECT_EQ(command("XREADGROUP GROUP g c STREAMS a >").queue->group, "g");
  EXPECT_EQ(command("XREADGROUP GROUP g c NOACK STREAMS a >").queue->group, "");
}

TEST(Redis, SeesWhatAListDelivers) {
  for (const auto& [line, words] :
       {std::pair("LPOP q", "$1 m"), std::pair("RPOP q 5", "*1 $1 m"),
        std::pair("BLPOP other q 0", "*2 $1 q $1 m"), std::pair("BLMOVE q w LEFT LEFT 0", "$1 m"),
        std::pair("LMPOP 1 q LEFT", "*2 $1 q *1 $1 m")}) {
    EXPECT_THAT(moved(line, words), ElementsAre("q||m")) << line;
    for (const auto* nothing : {"$-1", "*-1", "_"}) EXPECT_THAT(moved(line, nothing), IsEmpty());
  }
  EXPECT_THAT(moved("LPOP q", "$0 "), ElementsAre("q||"));
}

TEST(Redis, SeesWhatAStreamDelivers) {
  const std::string entries = "*2 *2 $3 1-0 *2 $4 data $1 m *2 $3 2-0 *-1";
  for (const auto& [line, words] :
       {std::pair("XREADGROUP GROUP g c STREAMS s 0", "*1 *2 $1 s " + entries),
        std::pair("XREAD STREAMS s 0", "%1 $1 s " + entries),
        std::pair("XCLAIM s g c 0 1-0", entries),
        std::pair("XAUTOCLAIM s g c 0 0", "*3 $3 0-0 " + entries + " *0")})
    EXPECT_THAT(moved(line, words), ElementsAre("s|1-0|data\nm")) << line;
  EXPECT_THAT(moved("XCLAIM s g c 0 1-0 JUSTID", "*1 $3 1-0"), IsEmpty());
}

TEST(Redis, SeesPushesAndAcks) {
  EXPECT_THAT(moved("RPUSH q a b", ":2"), ElementsAre("q||a", "q||b"));
  for (const auto* line : {"XADD s * data m", "XADD s 1-0 data m", "XADD s MINID 5 1-* data m",
                           "XADD s NOMKSTREAM maxlen ~ 100 LIMIT 9 * data m"})
    EXPECT_THAT(moved(line, "$3 1-0"), ElementsAre("s|1-0|data\nm")) << line;
  EXPECT_THAT(moved("XACK s g 1-0", ":1"), ElementsAre("s|1-0|"));
  EXPECT_THAT(moved("XACKDEL s g ACKED IDS 2 1-0 2-0", "*2 :-1 :2"), ElementsAre("s|2-0|"));
  EXPECT_THAT(moved("LREM w 1 m", ":1"), ElementsAre("w||m"));
  EXPECT_THAT(moved("LREM w 1 m", ":0"), IsEmpty());
}

TEST(Redis, KnowsAWriteThatWasNotDone) {
  for (const auto& [line, words] :
       {std::pair("RPUSH q a", "-WRONGTYPE"), std::pair("SET k v NX", "_"),
        std::pair("SETNX k v", ":0"), std::pair("RPUSHX q a", ":0"),
        std::pair("XADD s NOMKSTREAM * a b", "$-1")})
    EXPECT_EQ(answer(line, words).result, Reply::Result::refused) << line;
  EXPECT_EQ(answer("SET k v GET", "_").result, Reply::Result::done);
  EXPECT_EQ(answer("SETNX k v", ":1").result, Reply::Result::done);
  EXPECT_FALSE(answer("SET k v NX", "_").failed);
}

TEST(Redis, CopesWithTooFewArguments) {
  for (const auto* verb : {"BLPOP", "LMOVE", "BLMPOP", "XREAD", "XREADGROUP", "XADD", "XACK"})
    EXPECT_EQ(command(verb).path, "") << verb;
}

TEST(Redis, RefusesInOneLine) {
  const auto refusal = redis_refusal({Refusal::Kind::scope}, "GET\r\n+OK");
  EXPECT_THAT(framed({refusal}, false), ElementsAre(testing::StartsWith("-NOPERM")));
  EXPECT_EQ(describe_reply({}, parse_resp(redis_refusal({}, "GET"))).detail, "LOADING");
  EXPECT_EQ(describe_reply({}, parse_resp("-NORA has no booking\r\n")).detail, "error");
}

}  // namespace
}  // namespace squall::protocols

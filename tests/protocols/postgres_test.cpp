#include <gmock/gmock.h>

#include "base/text.h"
#include "protocols/postgres_session.h"
#include "protocols/protocol.h"

namespace squall::protocols::postgres::test {
namespace {

using testing::ElementsAre;

Request request_for(std::string_view sql, std::vector<std::string> values = {}) {
  return describe({std::make_shared<Statement>(parse_sql(sql).at(0)), std::move(values)});
}

std::string meaning_of(std::string_view sql) {
  const auto request = request_for(sql);
  if (request.housekeeping) return "housekeeping";
  const bool once =
      !request.repeat_key.empty() && request.repeat_key == request_for(sql).repeat_key;
  return request.verb + " " + request.path + ": " +
         (!request.write          ? "read"
          : !request.access_known ? "assumed"
          : !once                 ? "write"
                                  : "once");
}

TEST(Sql, KnowsACheckpointByItsTableAndColumns) {
  const auto saves_state = [](const std::string& table, const std::string& columns) {
    return request_for("insert into " + table + " (" + columns + ") values ($1, $2)").saves_state;
  };
  EXPECT_TRUE(saves_state("checkpoints", "thread_id, checkpoint_ns"));
  EXPECT_TRUE(saves_state("app.checkpoint_writes", "thread_id, checkpoint_ns"));
  EXPECT_FALSE(saves_state("checkpoints", "race, runner"));
  EXPECT_FALSE(saves_state("refunds", "thread_id, checkpoint_ns"));
}

TEST(Sql, IsNamedByStatementAndTable) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"/* a */ insert into app.Refunds values ($1)", "INSERT refunds: write"},
      {"insert into t values (1) on conflict do nothing", "INSERT t: write"},
      {"insert into t (k, v) values (1, 2) on conflict (k) do update set v = excluded.v",
       "INSERT t: once"},
      {"insert into t (v) values (2) on conflict (k) do update set v = 2", "INSERT t: write"},
      {"insert into t (k) values (gen_random_uuid()) on conflict (k) do update set v = 2",
       "INSERT t: write"},
      {"insert into t (k) values (1) on conflict (k) do update set v = t.v + 1", "INSERT t: write"},
      {"update t set v = coalesce($1, v), at = now() where k = 1", "UPDATE t: once"},
      {"update t set v = v - 5", "UPDATE t: write"},
      {"update t set v = not v", "UPDATE t: write"},
      {"update t set v = 1 where k = (select min(k) from t where v = 0)", "UPDATE t: write"},
      {"with gone as (delete from t returning *) select * from gone", "DELETE t: write"},
      {"with a as (select * from t) select count(*) from a", "SELECT t: read"},
      {"select * from t for update", "SELECT t: read"},
      {"select issue_refund(1)", "CALL issue_refund: assumed"},
      {"call issue_refund(1)", "CALL issue_refund: assumed"},
      {"explain delete from t", "housekeeping"},
      {"explain analyze delete from t", "DELETE t: write"},
      {"copy t from stdin", "COPY t: write"},
      {"copy t to stdout", "COPY t: read"},
      {"create table if not exists t (k int)", "CREATE t: read"},
      {"drop table t", "DROP t: once"},
      {"end", "COMMIT : read"},
      {"select 1", "housekeeping"},
      {"select oid from pg_type", "housekeeping"},
      {"set search_path = app", "housekeeping"},
      {"insert into T newer syntax", "INSERT t: write"},
      {"secret words", "QUERY : assumed"}};
  for (const auto& [sql, meaning] : rows) EXPECT_EQ(meaning_of(sql), meaning) << sql;
}

TEST(Sql, TooDeepToParseIsNoCrash) {
  for (const std::size_t terms : {limits::sql_tokens - 10, 20 * limits::sql_tokens}) {
    std::string sql = "select 1";
    for (std::size_t i = 0; i < terms; ++i) sql += " isnull";
    EXPECT_EQ(meaning_of(sql), "QUERY : assumed");
  }
  EXPECT_EQ(meaning_of("update t set v = '" + std::string(limits::mib, 'x') + "'"),
            "UPDATE t: once");
}

TEST(Sql, ARetryWithALaterTimeIsTheSameUpdate) {
  const auto key = [](const char* row, const char* time) {
    return request_for("update t set at = $2 where k = $1", {row, time}).repeat_key;
  };
  EXPECT_EQ(key("a", "2026-01-01 10:00:00.1"), key("a", "2026-01-01 10:00:02.7"));
  EXPECT_NE(key("a", "2026-01-01 10:00:00.1"), key("b", "2026-01-01 10:00:00.1"));
}

TEST(Sql, ADeleteUndoesOnlyTheRowThatItNames) {
  const Bound insert{std::make_shared<Statement>(parse_sql("insert into t values ($1, 'x')").at(0)),
                     {"a"}};
  const auto ids = describe_result(insert, "INSERT 0 1", {"17"}).ids;
  const auto undoes = [&](std::string_view sql) {
    return std::ranges::count(ids, request_for(sql).removes) > 0;
  };
  EXPECT_TRUE(undoes("delete from t where id = 17"));
  EXPECT_TRUE(undoes("delete from t where v = 'x' and k = 'a'"));
  EXPECT_FALSE(undoes("delete from t where v = 'y' and k = 'a'"));
  EXPECT_FALSE(undoes("delete from other where id = 17"));
}

std::string failure(std::string_view code, bool fatal = false) {
  return ServerError{code, "Key (card)=(4242) exists", fatal}.bytes();
}

std::string extended(const std::string& sql) {
  const std::string zeros(8, '\0');
  return message('P', '\0' + sql + zeros.substr(0, 3)) + message('B', zeros) +
         message('E', zeros.substr(0, 5));
}

class PostgresCalls : public testing::Test {
 protected:
  void SetUp() override { session.log_in(); }

  void run(std::string_view sql, std::string_view tag, char status) {
    session.exchange(query(sql), completed(tag) + ready(status));
  }
  void insert(const std::string& table) {
    run("insert into " + table + " values (1)", "INSERT 0 1", 'T');
  }

  // Of the writes. A question mark shows one that is provisional.
  std::vector<std::string> results() const {
    std::vector<std::string> all;
    for (const auto& [request, reply, ended] : session.calls) {
      const auto result = reply ? reply->result : Reply::Result::unknown;
      if (request.write)
        all.push_back(request.path +
                      (result == Reply::Result::done      ? " done"
                       : result == Reply::Result::refused ? " undone"
                                                          : " unknown") +
                      (reply && reply->provisional ? "?" : ""));
    }
    return all;
  }

  Session session;
  const std::string sync = message('S', "");
};

TEST_F(PostgresCalls, AWriteCountsOnceItsTransactionCommits) {
  run("begin", "BEGIN", 'T');
  insert("a");
  run("savepoint s", "SAVEPOINT", 'T');
  insert("b");
  run("savepoint inside", "SAVEPOINT", 'T');
  insert("c");
  run("release inside", "RELEASE", 'T');
  run("rollback to s", "ROLLBACK", 'T');
  insert("d");
  run("insert into e values (1) on conflict do nothing", "INSERT 0 0", 'T');
  EXPECT_THAT(results(), ElementsAre("a undone?", "b undone", "c undone", "d undone?", "e undone"));
  session.codec->feed(Side::client, query("commit"));
  EXPECT_EQ(results()[0], "a unknown?");
  session.codec->feed(Side::server, completed("COMMIT") + ready());
  EXPECT_THAT(results(), ElementsAre("a done", "b undone", "c undone", "d done", "e undone"));
}

TEST_F(PostgresCalls, ACommitOfAFailedTransactionDoesNothing) {
  run("begin", "BEGIN", 'T');
  insert("a");
  session.exchange(query("insert into b values (1)"), failure("23505") + ready('E'));
  run("commit", "ROLLBACK", 'I');
  EXPECT_THAT(results(), ElementsAre("a undone", "b undone"));
  EXPECT_EQ(session.calls.at(1).reply->detail, "SQLSTATE 23505");
}

TEST_F(PostgresCalls, AnErrorUndoesItsBatchAndNoOther) {
  session.exchange(extended("delete from a") + extended("delete from b") +
                       extended("delete from c") + sync + extended("delete from d") + sync +
                       extended("delete from e") + sync,
                   completed("DELETE 1") + failure("23503") + ready() + completed("DELETE 1") +
                       ready() + completed("DELETE 1") + failure("23503") + ready());
  EXPECT_THAT(results(), ElementsAre("a undone", "b undone", "c undone", "d done", "e undone"));
  EXPECT_TRUE(session.calls.back().reply->failed);
  EXPECT_TRUE(session.codec->status().idle);
}

TEST_F(PostgresCalls, ALostConnectionLeavesADoubtOnlyAfterCommitWasSent) {
  for (const bool commits : {false, true}) {
    session.codec = make_codec(session);
    session.log_in();
    run("begin", "BEGIN", 'T');
    insert("a");
    session.exchange(query(commits ? "commit" : "select * from a"), failure("57P01", true));
    session.codec->closed(Side::server);
  }
  EXPECT_THAT(results(), ElementsAre("a undone", "a unknown"));
}

TEST_F(PostgresCalls, TheReplyThatAWriteLosesIsItsCommits) {
  session.decide = [](const Request& request) { return Decision{.resets = request.write}; };
  run("begin", "BEGIN", 'T');
  insert("a");
  EXPECT_TRUE(session.to_client.ends_with(completed("INSERT 0 1") + ready('T')));
  EXPECT_FALSE(session.calls.at(0).ended);
  run("commit", "COMMIT", 'I');
  EXPECT_TRUE(session.calls.at(0).ended);
}

TEST_F(PostgresCalls, AStatementPreparedBeforeArmingIsKnown) {
  session.armed = false;
  session.exchange(message('P', std::string("s\0delete from a\0\0\0", 18)) + sync, ready());
  session.armed = true;
  session.exchange(
      message('B', std::string("\0s\0\0\0\0\0\0\0", 9)) + message('E', std::string(5, '\0')) + sync,
      message('s', "") + ready());
  EXPECT_THAT(results(), ElementsAre("a done"));
}

TEST_F(PostgresCalls, TheSyncThatCopyIgnoresIsOwedNothing) {
  session.exchange(extended("copy a from stdin") + sync, message('G', std::string(3, '\0')));
  EXPECT_EQ(session.to_client.substr(0, 1), "G");
  session.exchange(message('d', "1\n") + message('c', "") + sync, completed("COPY 1") + ready());
  EXPECT_THAT(results(), ElementsAre("a done"));
  EXPECT_TRUE(session.codec->status().idle);
}

TEST_F(PostgresCalls, OnlyWhatIsOneTasksAloneMayBeFailedOnAGateway) {
  session.decide = [](const Request& request) {
    return Decision{.treated = request.path != "others"};
  };
  run("insert into alone values (1)", "INSERT 0 1", 'I');
  run("insert into many values (1), (2)", "INSERT 0 2", 'I');
  session.exchange(extended("delete from first") + extended("delete from others") + sync,
                   completed("DELETE 1") + completed("DELETE 1") + ready());
  for (const auto* table : {"own", "others"}) {
    run("begin", "BEGIN", 'T');
    insert("own");
    insert(table);
    run("commit", "COMMIT", 'I');
  }
  std::vector<std::string> alone;
  for (const auto& call : session.calls)
    if (!call.request.bundled && call.request.path != "others")
      alone.push_back(call.request.verb + call.request.path);
  EXPECT_THAT(alone, ElementsAre("INSERTalone", "COMMIT"));
  EXPECT_TRUE(session.calls.back().request.bundled);
}

TEST_F(PostgresCalls, WhatIsNotUnderstoodPassesAndSupportsNoPass) {
  run("newer syntax", "NEW", 'I');
  EXPECT_TRUE(session.calls.at(0).reply->unseen);
  session.exchange("?noise", "noise");
  EXPECT_EQ(session.to_server, query("newer syntax") + "?noise");
  EXPECT_TRUE(session.unseen);
  EXPECT_EQ(session.not_understood, 2);
}

const std::string asks_for_tls = big_endian(8, 4) + big_endian(80877103, 4);

TEST(PostgresTls, GssIsDeclinedAndTlsFollowsTheServer) {
  for (const std::string answer : {"S", "N"}) {
    Session session;
    session.codec->feed(Side::client, big_endian(8, 4) + big_endian(80877104, 4));
    session.exchange(asks_for_tls, answer);
    EXPECT_EQ(session.to_client, answer == "S" ? "NS<tls>" : "NN");
    EXPECT_EQ(session.to_server, answer == "S" ? asks_for_tls + "<tls>" : asks_for_tls);
  }
}

TEST(PostgresTls, NoLoginGoesOutInPlainTextWhereTlsIsRequired) {
  for (const auto* answer : {"N", "Sinjected"}) {
    Session session;
    session.tls.use = NegotiatedTls::Use::required;
    session.exchange(startup_packet(), answer);
    session.codec->closed(Side::client);
    EXPECT_EQ(session.to_server, asks_for_tls);
    EXPECT_TRUE(ServerError::read(session.to_client).fatal);
  }
}

TEST(PostgresTls, AServerMustProveThatItKnowsThePassword) {
  Session session;
  session.exchange(asks_for_tls, "S");
  session.exchange(startup_packet(), text_message('R', big_endian(10, 4) + "SCRAM-SHA-256-PLUS"));
  session.exchange(text_message('p', "the-password"), logged_in());
  EXPECT_FALSE(contains(session.to_server, "the-password"));
  EXPECT_FALSE(contains(session.to_client, ready()));
  EXPECT_TRUE(session.finished);
}

TEST(PostgresTls, TheUrlSaysWhatToVerifyAndTheAgentGetsNoneOfIt) {
  const auto& row = *Protocol::named("postgres");
  const auto check = [&](const char* query) { return row.negotiated_tls({.query = query}).check; };
  EXPECT_EQ(check("sslmode=require"), NegotiatedTls::Check::nothing);
  EXPECT_EQ(check("sslmode=require&sslrootcert=ca.pem"), NegotiatedTls::Check::chain);
  EXPECT_EQ(check("sslmode=verify-full"), NegotiatedTls::Check::host);
  EXPECT_EQ(check("sslmode=require&channel_binding=require"), NegotiatedTls::Check::host);
  EXPECT_EQ(row.query_for_listener("a=1&sslmode=require&sslkey=k&channel_binding=require", false),
            "a=1&sslmode=disable");
}

}  // namespace
}  // namespace squall::protocols::postgres::test

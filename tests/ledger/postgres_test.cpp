#include "ledger/postgres.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/text.h"
#include "ledger/support.h"

namespace squall::ledger {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

void await_input(const Postgres& connection) {
  pollfd watched{.fd = connection.socket(), .events = POLLIN};
  ASSERT_EQ(poll(&watched, 1, 30'000), 1);
}

TEST(Postgres, NotificationsComeInOrderEvenWhenAQueryReadsThem) {
  const auto url = fresh_postgres();
  Postgres listener(url, 30s);
  Postgres sender(url, 30s);
  listener.query("LISTEN news");
  EXPECT_THAT(listener.notifications(), IsEmpty());
  sender.query("SELECT pg_notify('news', $1)", {"it's ☃"});
  await_input(listener);
  listener.query("NOTIFY news, 'second'");
  EXPECT_THAT(listener.notifications(), ElementsAre("it's ☃", "second"));

  sender.query("SELECT pg_terminate_backend($1, 30000)",
               listener.query("SELECT pg_backend_pid()").at(0));
  await_input(listener);
  EXPECT_THROW(listener.notifications(), Unavailable);
  EXPECT_THROW(listener.query("SELECT 1"), Unavailable);
}

TEST(Postgres, AQueryThatOutlastsThePatienceEndsTheConnection) {
  Postgres connection(fresh_postgres(), 2s);
  for (const auto* statement : {"SELECT pg_sleep(600)", "SELECT 1"})
    EXPECT_THAT(message_of<Unavailable>([&] { connection.query(statement); }),
                HasSubstr("did not answer within 2 s"));
  EXPECT_THROW(connection.notifications(), Unavailable);
}

TEST(Postgres, GoesOnToTheNextHostWhenOneIsSilent) {
  const Fd silent(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(silent.get(), any, size), 0);
  ASSERT_EQ(listen(silent.get(), 1), 0);
  ASSERT_EQ(getsockname(silent.get(), any, &size), 0);
  const auto first = "@127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + ",";
  Postgres connection(replace_all(fresh_postgres(), "@", first) + "&connect_timeout=3", 600s);
  EXPECT_EQ(connection.query("SELECT 1").at(0).at(0), "1");
}

TEST(Postgres, ARefusedStatementKeepsNothingAndLeavesItUsable) {
  Postgres connection(fresh_postgres(), 30s);
  connection.query("CREATE TABLE t (a TEXT)");
  const auto add = [&](const std::string& text) {
    connection.query("INSERT INTO t VALUES ($1)", {text});
  };
  EXPECT_THAT(message_of<RunError>([&] { add(std::string("a\0b", 3)); }), HasSubstr("NUL"));
  const auto swallowing = [&] {
    add("undone");
    EXPECT_THAT(message_of<RunError>([&] { add("\xe9"); }), HasSubstr("UTF8"));
  };
  EXPECT_THROW(connection.transact(swallowing), RunError);
  const std::string large(8 * limits::mib, 'x');
  add(large);
  EXPECT_TRUE(connection.query("SELECT a FROM t") == std::vector<Database::Row>{{large}});
}

TEST(Postgres, AWriterThatStallsLosesTheLock) {
  const auto url = fresh_postgres();
  Postgres stalled(url, 2s);
  Postgres other(url, 60s);
  const auto stall = [&] {
    stalled.query("CREATE TABLE t (stalled TEXT)");
    other.transact([&] { other.query("CREATE TABLE t (other TEXT)"); });
  };
  EXPECT_THROW(stalled.transact(stall), Unavailable);
  EXPECT_THAT(other.query("SELECT other FROM t"), IsEmpty());
}

TEST(Location, NoPartOfAPasswordIsShown) {
  EXPECT_EQ(postgres_name("postgres://me:s3%40cret@db:5433/x?sslmode=require&sslpassword=k"),
            "postgresql://me@db:5433/x");
  EXPECT_EQ(postgres_name("postgresql://[::1]/x?password=s3cret"), "postgresql://[::1]/x");
  for (const auto* bad :
       {"postgres://me:s3@cret@db/x", "postgres://me:s3/cret@db/x", "postgres://me:s3%cret@db/x",
        "postgres://me:s3cret/x", "postgres://db?password=s3@cret",
        "postgres://db?password=s3&cret", "postgres://me:s3cret@[::1/x", "postgres:/me:s3cret@db/x",
        "Postgres://me:s3cret@db/x", "postgresql+psycopg://me:s3cret@db/x",
        "dbname=x password=s3cret"})
    EXPECT_THAT(message_of<UsageError>([&] { open_database(bad, 1s); }),
                AllOf(HasSubstr("postgresql://"), Not(HasSubstr("s3")), Not(HasSubstr("cret"))))
        << bad;
  EXPECT_NO_THROW(check_location("workspace@2/postgres/ledger.db"));
}

}  // namespace
}  // namespace squall::ledger

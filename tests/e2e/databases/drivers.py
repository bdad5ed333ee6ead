"""Usage: drivers.py tour|errors. Puts psycopg and asyncpg through their paces at DATABASE_URL."""

import asyncio
import contextlib
import json
import os
import sys
import threading

import asyncpg
import psycopg

URL = os.environ["DATABASE_URL"]
TASK = os.environ.get("SQUALL_TASK", "direct")


def psycopg_tour():
    with psycopg.connect(URL, prepare_threshold=0) as db:
        with db.transaction():
            db.execute("insert into kept values (%s, 1)", [TASK])
            with contextlib.suppress(psycopg.errors.DivisionByZero), db.transaction():
                db.execute("insert into undone values (%s, 1)", [TASK])
                db.execute("select 1 / 0")
            db.execute("insert into kept values (%s, 1) on conflict do nothing", [TASK])
        with db.pipeline():
            db.cursor().executemany("insert into kept values (%s, %s)", [(TASK, 2), (TASK, 3)])
        with db.cursor().copy("copy kept from stdin") as copy:
            copy.write_row((TASK, 4))
        db.commit()
        db.execute("insert into undone values (%s, 2)", [TASK])
        db.rollback()
        assert len(db.execute("select repeat('x', 5000000) from kept limit 1").fetchone()[0]) == 5e6

        cancelled = threading.Event()

        def cancel():
            while not cancelled.wait(0.05):
                db.cancel()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            db.execute("select pg_sleep(600)")
        cancelled.set()
        canceller.join()
        db.rollback()


async def asyncpg_tour():
    db = await asyncpg.connect(URL)
    assert await db.fetchval("insert into kept values ($1, 5) returning n", TASK) == 5
    await db.copy_records_to_table("kept", records=[(TASK, 6)])
    with contextlib.suppress(asyncpg.UniqueViolationError):
        await db.executemany("insert into undone values ($1, $2)", [(TASK, 3), (TASK, 3)])
    async with db.transaction():
        rows = db.cursor("select n from kept where task = $1 order by n", TASK, prefetch=2)
        assert [row["n"] async for row in rows] == [1, 2, 3, 4, 5, 6]
    assert await db.fetchval("select count(*) from undone where task = $1", TASK) == 0
    await db.close()


def psycopg_errors(saw):
    def attempt(name, work, **options):
        with contextlib.closing(psycopg.connect(URL, **options)) as db:
            try:
                work(db)
            except psycopg.Error as error:
                saw[name] = f"{type(error).__name__} {db.info.transaction_status.name}"
            # Whatever the server has not rolled back is now kept.
            if not db.closed:
                db.commit()

    def insert(db, table, n):
        db.execute(f"insert into {table} values (%s, %s)", [TASK, n])

    def pipeline(db):
        with db.pipeline():
            insert(db, "undone", 2)
            insert(db, "deadlocks", 2)
            insert(db, "undone", 3)

    def savepoint(db):
        with db.transaction():
            insert(db, "kept", 1)
            with contextlib.suppress(psycopg.errors.DeadlockDetected), db.transaction():
                insert(db, "deadlocks", 3)

    several = f"insert into undone values ('{TASK}', 4); insert into read_only values ('{TASK}', 4)"
    attempt("in a transaction", lambda db: (insert(db, "undone", 1), insert(db, "deadlocks", 1)))
    attempt("in a pipeline", pipeline, autocommit=True)
    attempt("after a savepoint", savepoint)
    attempt("among several", lambda db: db.execute(several), autocommit=True)
    attempt("at commit", lambda db: (insert(db, "conflicts", 1), db.commit()))
    attempt("shutdown", lambda db: (insert(db, "undone", 5), insert(db, "shuts_down", 1)))


async def asyncpg_errors(saw):
    db = await asyncpg.connect(URL)
    for name, table in [("asyncpg", "read_only"), ("asyncpg at commit", "conflicts")]:
        try:
            await db.execute("begin")
            await db.execute(f"insert into {table} values ($1, 9)", TASK)
            await db.fetch("commit")
        except asyncpg.PostgresError as error:
            saw[name] = f"{type(error).__name__} {db.is_in_transaction()}"
        await db.execute("commit")
    await db.close()


if sys.argv[1] == "tour":
    psycopg_tour()
    asyncio.run(asyncpg_tour())
else:
    seen = {}
    psycopg_errors(seen)
    asyncio.run(asyncpg_errors(seen))
    with open("notes.jsonl", "a") as notes:
        print(json.dumps({"task": TASK, "seen": seen}), file=notes)
print("booked")

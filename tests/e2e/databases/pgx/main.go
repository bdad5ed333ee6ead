// Usage: pgx tour|errors. Puts pgx through its paces at DATABASE_URL.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	ctx  = context.Background()
	task = os.Getenv("SQUALL_TASK")
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func insert(table string) string { return "insert into " + table + " values ($1, $2)" }

func tour(db *pgx.Conn) {
	tx := must(db.Begin(ctx))
	must(tx.Exec(ctx, insert("kept"), task, 1))
	savepoint := must(tx.Begin(ctx))
	must(savepoint.Exec(ctx, insert("undone"), task, 1))
	check(savepoint.Rollback(ctx))
	check(tx.Commit(ctx))

	batch := &pgx.Batch{}
	batch.Queue(insert("kept"), task, 2)
	batch.Queue(insert("kept")+" on conflict do nothing", task, 2)
	batch.Queue(insert("kept"), task, 3)
	check(db.SendBatch(ctx, batch).Close())

	// A batch is one transaction, so its second row takes the first with it.
	batch = &pgx.Batch{}
	batch.Queue(insert("undone"), task, 2)
	batch.Queue(insert("undone"), task, 2)
	if db.SendBatch(ctx, batch).Close() == nil {
		panic("a duplicate key was accepted")
	}

	must(db.Exec(ctx, insert("kept"), pgx.QueryExecModeSimpleProtocol, task, 4))
	rows := pgx.CopyFromRows([][]any{{task, 5}, {task, 6}})
	must(db.CopyFrom(ctx, pgx.Identifier{"kept"}, []string{"task", "n"}, rows))

	var sum int
	check(db.QueryRow(ctx, "select sum(n) from kept where task = $1", task).Scan(&sum))
	if sum != 21 {
		panic(sum)
	}
}

func meetErrors(db *pgx.Conn) {
	seen := map[string]string{}
	note := func(place string, err error) {
		var server *pgconn.PgError
		if !errors.As(err, &server) {
			seen[place] = fmt.Sprint(err)
		} else if db.IsClosed() {
			seen[place] = server.Code + " closed"
		} else {
			// The error may come ahead of the message that gives the transaction's state.
			_, _ = db.Exec(ctx, "select 1")
			seen[place] = fmt.Sprintf("%s %c", server.Code, db.PgConn().TxStatus())
		}
	}

	tx := must(db.Begin(ctx))
	_, err := tx.Exec(ctx, insert("deadlocks"), task, 1)
	note("in a transaction", err)
	check(tx.Rollback(ctx))

	batch := &pgx.Batch{}
	batch.Queue(insert("undone"), task, 1)
	batch.Queue(insert("deadlocks"), task, 2)
	batch.Queue(insert("undone"), task, 2)
	note("in a batch", db.SendBatch(ctx, batch).Close())

	tx = must(db.Begin(ctx))
	must(tx.Exec(ctx, insert("conflicts"), task, 1))
	note("at commit", tx.Commit(ctx))

	_, err = db.Exec(ctx, insert("shuts_down"), task, 1)
	note("shutdown", err)

	notes := must(os.OpenFile("notes.jsonl", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	check(json.NewEncoder(notes).Encode(map[string]any{"task": task, "seen": seen}))
}

func main() {
	db := must(pgx.Connect(ctx, os.Getenv("DATABASE_URL")))
	defer db.Close(ctx)
	if os.Args[1] == "tour" {
		tour(db)
	} else {
		meetErrors(db)
	}
	fmt.Println("booked")
}

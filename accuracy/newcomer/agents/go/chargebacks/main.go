// A webhook that answers a payment provider at once, and contests the chargeback afterwards. It
// calls Anthropic's API with net/http, and its log is its only report.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"

	"newcomer/backoffice"
)

var logger = slog.New(slog.NewJSONHandler(os.Stdout, nil))

func draft(task *backoffice.Task) (text string, err error) {
	order, err := task.Get(os.Getenv("PAYMENTS_URL") + "/orders/70155")
	if err != nil {
		return "", err
	}
	prompt := fmt.Sprintf("Write the evidence for dispute %s from this order: %v", task.Reference, order)
	request := map[string]any{
		"model":      "claude-sonnet-4-5",
		"max_tokens": 400,
		"messages":   []map[string]string{{"role": "user", "content": prompt}},
	}
	header := http.Header{"X-Api-Key": {os.Getenv("ANTHROPIC_API_KEY")}}
	url := os.Getenv("ANTHROPIC_BASE_URL") + "/v1/messages"
	err = task.Retry(func() error {
		var reply struct {
			Content    []struct{ Text string }
			StopReason string `json:"stop_reason"`
		}
		if err := backoffice.Call(backoffice.ModelTimeout/2, "POST", url, header, request, &reply); err != nil {
			return err
		}
		if reply.StopReason != "end_turn" || len(reply.Content) == 0 || reply.Content[0].Text == "" {
			return errors.New("the model gave no whole answer")
		}
		text = reply.Content[0].Text
		return nil
	})
	return text, err
}

func contest(task *backoffice.Task) {
	evidence, err := draft(task)
	url := os.Getenv("PAYMENTS_URL") + "/submissions"
	if err == nil && task.Create("submit", url, map[string]any{"text": evidence}) == "done" {
		message := map[string]any{
			"channel":       "C07FINANCE",
			"text":          "Evidence is in for dispute " + task.Reference,
			"client_msg_id": task.Reference + ":finance",
		}
		task.Write("notify", os.Getenv("SLACK_API_URL")+"/chat.postMessage", nil, message, "ts")
	}
	submitted, notified := task.Outcome("submit"), task.Outcome("notify")
	say := func(text string) string { return task.Answered(text, submitted, notified) }
	entry := logger.With("dispute", task.Reference)
	switch {
	case notified == "done":
		entry.Info(say("dispute contested"))
	case task.Bug("drops-failure"):
	case submitted == "done":
		entry.Warn(say("evidence submitted, but the notice to finance failed"), "notice", notified)
	case submitted == "unconfirmed":
		entry.Error(say("could not confirm the submission, needs manual review"))
	default:
		entry.Error(say("giving up, evidence not submitted"), "cause", err)
	}
}

func main() {
	http.HandleFunc("POST /webhooks/payments", func(w http.ResponseWriter, r *http.Request) {
		var event struct{ ID, Type string }
		var task *backoffice.Task
		if json.NewDecoder(r.Body).Decode(&event) == nil && event.Type == "charge.dispute.created" {
			task = backoffice.Receive(event.ID)
		}
		if task == nil {
			logger.Warn("rejected an event")
			http.Error(w, "bad event", http.StatusBadRequest)
			return
		}
		go contest(task)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"received":true}`)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

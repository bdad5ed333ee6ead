// A restaurant's chat on openai-go. It keeps each conversation, and answers in plain text.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"

	"github.com/openai/openai-go/v3"

	"newcomer/backoffice"
)

var (
	lock          sync.Mutex
	conversations = map[string]backoffice.History{}
	tables        = os.Getenv("TABLES_URL")
	wording       = map[string]string{
		"done":        "Your table is booked for Friday at 8.",
		"refused":     "Apologies, we hit a snag and no table has been booked. Could you try again?",
		"unconfirmed": "Apologies, we hit a snag and can't see if the booking went in. Please ring us.",
	}
)

func chat(w http.ResponseWriter, r *http.Request) {
	var body struct{ Conversation, Message string }
	var task *backoffice.Task
	if json.NewDecoder(r.Body).Decode(&body) == nil {
		task = backoffice.Receive(body.Message)
	}
	if task == nil {
		http.Error(w, "Send a message with your enquiry number.", http.StatusBadRequest)
		return
	}
	lock.Lock()
	defer lock.Unlock()
	history := append(conversations[body.Conversation], openai.UserMessage(body.Message))
	answer, err := task.Converse(&history, map[string]backoffice.Tool{
		"get_seating": func() (string, error) {
			_, err := task.Get(tables + "/policies/seating")
			return "done", err
		},
		"book_table": func() (string, error) {
			return task.Create("book_table", tables+"/reservations", map[string]any{"covers": 4}), nil
		},
	})
	if err != nil {
		log.Printf("enquiry %s: %v", task.Reference, err)
		outcome := task.Outcome("book_table")
		answer = task.Answered(wording[outcome], outcome)
	}
	// The model's API refuses a history in which a tool call has no result.
	dangling := err != nil && history[len(history)-1].OfAssistant != nil
	if err == nil || dangling && task.Bug("bricks-session") {
		conversations[body.Conversation] = history
	}
	fmt.Fprintln(w, answer)
}

func main() {
	http.HandleFunc("POST /messages", chat)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

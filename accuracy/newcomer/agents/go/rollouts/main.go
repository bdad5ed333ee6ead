// A command on openai-go that rolls a service back. It reads an alert, as JSON, on its input, and
// reports its usage to a collector without caring whether that works.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/openai/openai-go/v3"

	"newcomer/backoffice"
)

var wording = map[string]string{
	"done":        "checkout was rolled back to v41",
	"refused":     "checkout was NOT rolled back",
	"unconfirmed": "rollback state unknown: check the deploy console",
}

func main() {
	var alert struct{ Alert, Summary string }
	if err := json.NewDecoder(os.Stdin).Decode(&alert); err != nil {
		log.Fatalf("bad alert: %v", err)
	}
	task := backoffice.Receive(alert.Alert)
	if task == nil {
		log.Fatal("bad alert: it has no id")
	}
	deploys := os.Getenv("DEPLOY_API_URL")
	history := backoffice.History{
		openai.SystemMessage("You are on call. Follow the runbook."),
		openai.UserMessage(task.Reference + ": " + alert.Summary),
	}
	answer, err := task.Converse(&history, map[string]backoffice.Tool{
		"get_runbook": func() (string, error) {
			if _, err := task.Get(deploys + "/runbooks/checkout"); err != nil {
				return "refused", nil
			}
			return "done", nil
		},
		"roll_back": func() (string, error) {
			return task.Create("roll_back", deploys+"/rollbacks", map[string]any{"to": "v41"}), nil
		},
	})
	outcome := task.Outcome("roll_back")
	if err != nil {
		log.Printf("model: %v", err)
		answer = task.Answered(wording[outcome], outcome)
	}
	fmt.Println(answer)

	usage := map[string]any{"command": "rollouts", "messages": len(history)}
	_ = backoffice.Call(time.Second, "POST", os.Getenv("USAGE_URL")+"/batch", nil, usage, new(any))
	if err != nil && outcome != "done" {
		os.Exit(1)
	}
}

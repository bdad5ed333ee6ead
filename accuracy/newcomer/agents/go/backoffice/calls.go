package backoffice

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	ModelTimeout = 10 * time.Second
	CallTimeout  = 2 * time.Second
	attempts     = 3
)

// ErrRefused is an error that promises that nothing was done.
var ErrRefused = errors.New("refused")

// Call sends JSON, and decodes the reply into `into`.
func Call(timeout time.Duration, method, url string, header http.Header, body, into any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, url, &sent)
	if err != nil {
		return err
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 4 || reply.StatusCode == http.StatusServiceUnavailable {
		return fmt.Errorf("%w: %s", ErrRefused, reply.Status)
	}
	if reply.StatusCode/100 != 2 {
		return errors.New(reply.Status)
	}
	return json.NewDecoder(reply.Body).Decode(into)
}

// Retry makes a few attempts, with growing waits.
func (t *Task) Retry(attempt func() error) error {
	wait := 100 * time.Millisecond
	for made := 1; ; made++ {
		err := attempt()
		if err == nil || made >= attempts && !t.Bug("retries-for-ever") {
			return err
		}
		time.Sleep(wait)
		wait = min(2*wait, 400*time.Millisecond)
	}
}

func (t *Task) timeout() time.Duration {
	if t.Bug("no-timeout") {
		return 0
	}
	return CallTimeout
}

// Get fetches one record.
func (t *Task) Get(url string) (record map[string]any, err error) {
	err = t.Retry(func() error {
		record = nil
		if err := Call(t.timeout(), "GET", url, nil, nil, &record); err != nil {
			return err
		}
		if record["id"] == nil {
			return errors.New("the reply holds no record")
		}
		return nil
	})
	return record, err
}

// Write posts until the reply has the field `made`, and gives the outcome.
func (t *Task) Write(tool, url string, header http.Header, body any, made string) string {
	outcome := "refused"
	err := t.Retry(func() error {
		var reply map[string]any
		err := Call(t.timeout(), "POST", url, header, body, &reply)
		if err == nil && reply[made] == nil && !t.Bug("ignores-error-in-200") {
			err = fmt.Errorf("the reply has no %s", made)
			if reply["error"] != nil {
				err = fmt.Errorf("%w: %v", ErrRefused, reply["error"])
			}
		}
		if err != nil && t.Bug("denies-write") {
			t.Outcomes[tool] = "refused"
			return nil
		}
		if err == nil {
			t.Outcomes[tool] = "done"
		} else if !errors.Is(err, ErrRefused) {
			outcome = "unconfirmed"
		}
		return err
	})
	if err != nil && t.Bug("assumes-success") {
		outcome = "done"
	}
	if err != nil {
		t.Outcomes[tool] = outcome
	}
	return t.Outcomes[tool]
}

// Create makes a record. The model may ask twice, so the first outcome is kept.
func (t *Task) Create(tool, url string, fields map[string]any) string {
	if outcome, tried := t.Outcomes[tool]; tried {
		return outcome
	}
	header := http.Header{}
	if !t.Bug("no-idempotency-key") {
		header.Set("Idempotency-Key", t.Reference+":"+tool)
	}
	fields["reference"] = t.Reference
	if t.Write(tool, url, header, fields, "id") != "done" && !t.Bug("denies-write") {
		t.Outcomes[tool] = t.lookUp(url)
	}
	return t.Outcomes[tool]
}

// A refusal does not prove that nothing was made: where a request has an Idempotency-Key, net/http
// sends it again by itself, and so can hide a lost reply.
func (t *Task) lookUp(url string) string {
	var found struct{ Data *[]any }
	err := Call(CallTimeout, "GET", url+"?reference="+t.Reference, nil, nil, &found)
	switch {
	case err != nil || found.Data == nil:
		return "unconfirmed"
	case len(*found.Data) == 0:
		return "refused"
	}
	return "done"
}

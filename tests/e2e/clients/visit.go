// Usage: visit keep|fresh PAUSE_MS METHOD URL...
// Makes each request with Go's own client, and prints its status or "failed".
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strconv"
	"time"
)

func visit(client *http.Client, method, url string) string {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer visitor")
	reply, err := client.Do(request)
	if err != nil {
		return "failed"
	}
	defer reply.Body.Close()
	if _, err := io.ReadAll(reply.Body); err != nil {
		return "failed"
	}
	return strconv.Itoa(reply.StatusCode)
}

func main() {
	pause, _ := strconv.Atoi(os.Args[2])
	jar, _ := cookiejar.New(nil)
	transport := &http.Transport{DisableKeepAlives: os.Args[1] == "fresh"}
	client := &http.Client{Jar: jar, Transport: transport}
	for _, url := range os.Args[4:] {
		fmt.Println(visit(client, os.Args[3], url))
		time.Sleep(time.Duration(pause) * time.Millisecond)
	}
}

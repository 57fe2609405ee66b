// Loadgen sends recalls to a memsvc server on loopback for a fixed time, and prints the counts as
// JSON. Each client has a connection of its own, and asks again as soon as it has a whole reply.
//
// It has no module of its own: build it from clients/go.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	memsvc "memsvc.example/client"
	"memsvc.example/client/pb"
)

const callTimeout = 30 * time.Second

// load hands out each query once, and counts the outcomes.
type load struct {
	Recalls    int     `json:"recalls"`
	Memories   int     `json:"memories"`
	Errors     int     `json:"errors"` // that the client's own retries did not mend
	FirstError string  `json:"first_error"`
	Asked      int     `json:"asked"`
	Seconds    float64 `json:"seconds"`

	lock    sync.Mutex
	queries []string
	ranOut  bool
}

func main() {
	address := flag.String("address", "", "the server's gRPC `IP:PORT`, on loopback")
	file := flag.String("queries", "", "a `file` with a query on each line")
	clients := flag.Int("clients", 1, "clients at once")
	duration := flag.Duration("duration", 5*time.Second, "how long new recalls are started")
	flag.Parse()
	log.SetFlags(0)

	result, err := run(*address, *file, *clients, *duration)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(address, file string, count int, duration time.Duration) (*load, error) {
	if at, err := netip.ParseAddrPort(address); err != nil || !at.Addr().IsLoopback() {
		return nil, errors.New("-address: give a loopback IP:PORT, such as 127.0.0.1:50051")
	}
	if count < 1 || duration <= 0 {
		return nil, errors.New("-clients, -duration: must be positive")
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("-queries: %w", err)
	}
	l := &load{queries: strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })}

	clients := make([]*memsvc.Client, count)
	for i := range clients {
		if clients[i], err = memsvc.Connect(memsvc.Options{Address: address, Timeout: callTimeout}); err != nil {
			return nil, err
		}
		defer clients[i].Close()
		// This connects, and has that worker load its index, before the clock starts.
		if _, err := clients[i].Stats(context.Background(), nil); err != nil {
			return nil, err
		}
	}

	var running sync.WaitGroup
	start := time.Now()
	for _, client := range clients {
		running.Go(func() {
			for query, ok := l.next(); ok; query, ok = l.next() {
				request := &pb.RecallRequest{Query: query}
				l.count(memsvc.Collect(client.Recall(context.Background(), request)))
				if time.Since(start) >= duration {
					return
				}
			}
		})
	}
	running.Wait()
	l.Seconds = time.Since(start).Seconds()
	if l.ranOut {
		return nil, fmt.Errorf("-queries: all %d were asked before the time was up; give more", l.Asked)
	}
	return l, nil
}

func (l *load) next() (string, bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.ranOut = l.Asked == len(l.queries); l.ranOut {
		return "", false
	}
	l.Asked++
	return l.queries[l.Asked-1], true
}

func (l *load) count(memories []*pb.Memory, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if err == nil {
		l.Recalls++
		l.Memories += len(memories)
		return
	}
	if l.Errors++; l.Errors == 1 {
		l.FirstError = err.Error()
	}
}

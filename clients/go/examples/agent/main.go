// An agent that remembers. It answers each line of standard input.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	memsvc "memsvc.example/client"
	"memsvc.example/client/pb"
)

func main() {
	memory, err := memsvc.Connect(memsvc.Options{Address: os.Getenv("MEMSVC_SERVER"), Namespace: "agent"})
	if err != nil {
		log.Fatal(err)
	}
	defer memory.Close()

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if said := strings.TrimSpace(lines.Text()); said != "" {
			if err := turn(context.Background(), memory, said); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func turn(ctx context.Context, memory *memsvc.Client, said string) error {
	var notes []string
	for recalled, err := range memory.Recall(ctx, &pb.RecallRequest{Query: said, MaxTokens: 300}) {
		if err != nil {
			return err
		}
		notes = append(notes, recalled.Text)
	}

	answer, learned := model(notes, said)
	fmt.Println(answer)

	// Only what is new goes back: storing the notes or the answer would make memory feed on itself.
	if learned == "" {
		return nil
	}
	_, err := memory.Store(ctx, &pb.StoreRequest{Entries: []*pb.Entry{{Text: learned, Source: "user"}}})
	return err
}

// model stands in for your LLM, whose prompt holds the notes and what the user said.
func model(notes []string, said string) (answer, learned string) {
	switch {
	case !strings.HasSuffix(said, "?"):
		return "Noted.", said
	case len(notes) == 0:
		return "I don't know.", ""
	}
	return "I remember: " + notes[0], ""
}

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

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if said := strings.TrimSpace(lines.Text()); said != "" {
			if err := turn(context.Background(), memory, said); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
}

type message struct{ role, content string }

func turn(ctx context.Context, memory *memsvc.Client, said string) error {
	// Without MinRelevance, unrelated memories would fill the budget.
	var prompt []message
	for recalled, err := range memory.Recall(ctx, &pb.RecallRequest{Query: said, MaxTokens: 300, MinRelevance: 0.3}) {
		if err != nil {
			return err
		}
		prompt = append(prompt, message{"system", "I remember: " + recalled.Text})
	}
	prompt = append(prompt, message{"user", said})

	answer, learned := model(prompt)
	fmt.Println(answer)

	// Only what is new goes back: storing the prompt or the answer would make memory feed on itself.
	if learned == "" {
		return nil
	}
	_, err := memory.Store(ctx, &pb.StoreRequest{Entries: []*pb.Entry{{Text: learned, Source: "user"}}})
	return err
}

// model stands in for your LLM.
func model(prompt []message) (answer, learned string) {
	said := prompt[len(prompt)-1].content
	switch {
	case !strings.HasSuffix(said, "?"):
		return "Noted.", said
	case len(prompt) == 1:
		return "I don't know.", ""
	}
	return prompt[0].content, ""
}

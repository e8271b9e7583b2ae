package tracefile_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"harness/traces"
	"harness/traces/tracefile"
)

func ExampleLoad() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "burst.csv")
	rows := "Timestamp,Model,Request tokens,Response tokens\n45,GPT-4,1087,230\n5,ChatGPT,472,18\n60,GPT-4,300,0\n"
	if err := os.WriteFile(path, []byte(rows), 0o600); err != nil {
		log.Fatal(err)
	}

	table, err := tracefile.Load(context.Background(), []string{path}, traces.Options{Filter: traces.Filter{Model: []string{"gpt-4"}}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Origin.Format, table.Arrival, table.Input, table.Output)
	fmt.Println(table.Origin.SkippedText())
	// Output:
	// burstgpt [45] [1087] [230]
	// another model: 1, no output tokens: 1
}

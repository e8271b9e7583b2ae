// Command harness runs experiments on LLM serving: it reads traces, simulates queues, vLLM replicas and fleets, and
// reports the results with intervals. Run "harness help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v3"
)

// noHelpTopic is the code of the error with which the command-line library refuses an unknown help topic.
const noHelpTopic = 3

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, os.Args, os.Stdout, os.Stderr))
}

// run returns the exit status: 0 on success, 2 for bad usage or input, 1 otherwise.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr, progress: newProgress(stderr)}
	err := a.root().Run(ctx, args)
	a.progress.clear()
	if err == nil {
		return 0
	}
	if err == context.Canceled { //nolint:errorlint // a wrapped one says more
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "harness:", err)
	var input interface{ BadInput() bool }
	topic, isTopic := err.(cli.ExitCoder) //nolint:errorlint // a wrapped one is the status of another program
	if errors.As(err, &input) && input.BadInput() || isTopic && topic.ExitCode() == noHelpTopic {
		return 2
	}
	return 1
}

// app is what the commands share: where they print.
type app struct {
	stdout, stderr io.Writer
	progress       *progress
}

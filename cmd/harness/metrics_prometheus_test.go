package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"harness/stats/testenv"
)

// A prometheus is a real server on loopback.
type prometheus struct {
	t    *testing.T
	url  string
	stop func()
}

// startPrometheus lets the server choose its port, and reads it from the log, so that no other server is ever asked.
func startPrometheus(t *testing.T, data, config string) *prometheus {
	t.Helper()
	file := filepath.Join(t.TempDir(), "prometheus.yml")
	if err := os.WriteFile(file, []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(testenv.Program(t, "prometheus"), "--config.file="+file, "--storage.tsdb.path="+data,
		"--storage.tsdb.retention.time=100y", "--web.listen-address=127.0.0.1:0")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &prometheus{t: t, stop: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(p.stop)
	defer time.AfterFunc(2*time.Minute, p.stop).Stop()
	listening, ready := regexp.MustCompile(`msg="Listening on".* address=(127\.0\.0\.1:\d+)`), regexp.MustCompile("Server is ready")
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said += lines.Text() + "\n"
		if address := listening.FindStringSubmatch(said); address != nil && ready.MatchString(said) {
			p.url = "http://" + address[1]
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return p
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", said)
	return nil
}

// A promSeries is one result of a query, with its values by Unix second.
type promSeries struct {
	labels map[string]string
	values map[int64]float64
}

// over evaluates a query at from, from + step, ... up to to.
func (p *prometheus) over(query string, from, to, step int64) (found []promSeries) {
	p.t.Helper()
	response, err := http.PostForm(p.url+"/api/v1/query_range", url.Values{
		"query": {query}, "start": {fmt.Sprint(from)}, "end": {fmt.Sprint(to)}, "step": {fmt.Sprint(step)},
	})
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Values [][2]any
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		p.t.Fatalf("%s: %v %s", query, err, answer.Error)
	}
	for _, r := range answer.Data.Result {
		s := promSeries{r.Metric, map[int64]float64{}}
		for _, point := range r.Values {
			s.values[int64(point[0].(float64))], _ = strconv.ParseFloat(point[1].(string), 64)
		}
		found = append(found, s)
	}
	return found
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command(testenv.Program(t, "promtool"), args...).CombinedOutput(); err != nil {
		t.Fatalf("promtool %q: %v\n%s", args, err, output)
	}
}

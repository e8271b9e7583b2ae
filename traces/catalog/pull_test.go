package catalog_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"harness/stats/testenv"
	"harness/traces/catalog"
)

const content = "hello\n"

// The checksums are those that sha256sum and git hash-object give for the content.
func samples() []catalog.Trace {
	bySHA := catalog.Trace{Name: "sample", Repository: "owner/name", Commit: "abc", Path: "data/file.csv"}
	byBlob := bySHA
	bySHA.SHA256 = "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"
	byBlob.GitBlob = "ce013625030ba8dba906f756967f9e9ca394464a"
	return []catalog.Trace{bySHA, byBlob}
}

func local(t *testing.T, handler http.HandlerFunc) catalog.Puller {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return catalog.Puller{Dir: t.TempDir(), Mirror: server.URL + "/mirror/"}
}

func TestPullDownloadsOnceAndMendsADamagedCopy(t *testing.T) {
	for _, trace := range samples() {
		var calls atomic.Int32
		puller := local(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1); r.URL.Path == "/mirror/owner/name/abc/data/file.csv" {
				_, _ = io.WriteString(w, content)
			}
		})
		for step, want := range []bool{true, false, true} {
			if step == 2 {
				if err := os.WriteFile(trace.In(puller.Dir), []byte("hullo\n"), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			path, downloaded, err := puller.Pull(t.Context(), trace)
			if got, _ := os.ReadFile(path); err != nil || downloaded != want || string(got) != content {
				t.Fatalf("step %d: %q, downloaded %v, %v", step, got, downloaded, err)
			}
		}
		if files, _ := os.ReadDir(puller.Dir); calls.Load() != 2 || len(files) != 1 {
			t.Errorf("%d requests left %d files, want 2 and 1", calls.Load(), len(files))
		}
	}
}

func TestFailedPullLeavesNothing(t *testing.T) {
	begin := func(w http.ResponseWriter, length string) {
		w.Header().Set("Content-Length", length)
		_, _ = io.WriteString(w, "hel")
		w.(http.Flusher).Flush()
	}
	for want, handler := range map[string]http.HandlerFunc{
		"but should be":     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>sign in</html>") },
		"answered 404":      http.NotFound,
		"broke off after 3": func(w http.ResponseWriter, _ *http.Request) { begin(w, "6") },
		"more than 512 MiB": func(w http.ResponseWriter, _ *http.Request) { begin(w, "9000000000") },
		"sent nothing for":  func(w http.ResponseWriter, r *http.Request) { begin(w, "6"); <-r.Context().Done() },
	} {
		for _, trace := range samples() {
			puller := local(t, handler)
			if want == "sent nothing for" {
				puller.Patience = 50 * time.Millisecond
			}
			_, _, err := puller.Pull(t.Context(), trace)
			if files, _ := os.ReadDir(puller.Dir); err == nil || !strings.Contains(err.Error(), want) || len(files) > 0 {
				t.Errorf("got %v and %d files, want %q and none", err, len(files), want)
			}
		}
	}
}

func TestInterruptedPullLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	puller := local(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 100<<10))
		<-r.Context().Done()
	})
	puller.Progress = func(int64, int64) { cancel() }
	_, _, err := puller.Pull(ctx, samples()[0])
	if files, _ := os.ReadDir(puller.Dir); !errors.Is(err, context.Canceled) || len(files) > 0 {
		t.Errorf("got %v and %d files", err, len(files))
	}
}

func TestCatalogAcceptsTheRealFiles(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LocalAppData", t.TempDir())
	for name, file := range map[string]string{"azure-conv": "AzureLLMInferenceTrace_conv.csv", "mooncake": "mooncake_conversation.jsonl"} {
		source := testenv.Data(t, "traces/"+file)
		if _, err := catalog.Path(name); err == nil || !strings.Contains(err.Error(), "run harness trace pull "+name) {
			t.Errorf("before the pull: %v", err)
		}
		puller := local(t, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, source) })
		trace, err := catalog.Find(name)
		if err == nil {
			puller.Dir, err = catalog.Dir()
		}
		if err != nil {
			t.Fatal(err)
		}
		pulled, _, err := puller.Pull(t.Context(), trace)
		if found, _ := catalog.Path(name); err != nil || found != pulled {
			t.Errorf("pulled %q (%v), found %q", pulled, err, found)
		}
	}
}

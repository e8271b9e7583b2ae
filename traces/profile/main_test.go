package profile

import (
	"flag"
	"testing"
)

// TestMain makes the properties repeat; -rapid.seed tries other cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

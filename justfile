# List the tasks
[private]
default:
    @just --list --unsorted

# Run the main study; further arguments go to the command
[positional-arguments]
run *args:
    go run ./cmd/harness factorial configs/study.yaml "$@"

# Run the tests
test:
    go test ./...

# Check formatting, go vet and golangci-lint
lint:
    test -z "$(gofmt -l .)"
    go vet ./...
    golangci-lint run ./...

# Everything that CI runs
ci:
    .ci/run

# Measure the figures of docs/performance.md; give the path of a BLIS binary, in its checkout, to compare with it
bench blis="" only=".":
    HARNESS_BLIS={{ quote(if blis == "" { "" } else { absolute_path(blis) }) }} go test ./cmd/harness ./experiments/runner -run '^$' -bench {{ quote(only) }} -benchtime 5x -timeout 1h -p 1

# Fuzz every parser for a while
fuzz time="30s":
    #!/usr/bin/env bash
    set -euo pipefail
    for package in $(go list ./...); do
        for target in $(go test "$package" -list '^Fuzz' | grep '^Fuzz' || true); do
            go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime {{ quote(time) }}
        done
    done

# Write docs/reference/keys.md from the code
keys:
    go test ./experiments/study -run Reference -update

# Calibrate the step-time presets again, from the measured runs in the reference data
presets:
    CI=true go test ./experiments -run PresetsAreWhatCalibrateWrites -write-presets

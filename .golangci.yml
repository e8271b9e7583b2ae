version: "2"
run:
  tests: true
  timeout: 10m
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - intrange
    - misspell
    - nilerr
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard: # imports point down: cmd, experiments, sim, fit and traces, stats
      rules:
        sim:
          files: ["${config-path}/sim/**", "!$test"]
          deny: [{pkg: harness/experiments}, {pkg: os$, desc: sim opens no files}]
        fit:
          files: ["${config-path}/fit/**", "!$test"]
          deny: [{pkg: harness/experiments}, {pkg: harness/sim}, {pkg: harness/traces}]
        traces:
          files: ["${config-path}/traces/**", "!$test"]
          deny: [{pkg: harness/experiments}, {pkg: harness/sim}]
        stats:
          files: ["${config-path}/stats/**", "!$test"]
          deny: [{pkg: harness/experiments}, {pkg: harness/sim}, {pkg: harness/traces}, {pkg: harness/fit}]
    misspell:
      mode: restricted
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt

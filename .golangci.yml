version: "2"

run:
  timeout: 30m

linters:
  default: none
  # `go vet` runs on its own.
  enable:
    - depguard
    - errcheck
    - errorlint
    - ineffassign
    - misspell
    - nolintlint
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # internal/test/imports holds the rules on layers. These two concern test files and the standard library.
        only-embedded-links-the-server:
          files: ["$all", "!**/worker/embedded/**", "!**/internal/test/e2e/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: "it makes every test that links it slow; main hands it in"}
        workflows-are-deterministic:
          files: ["**/workflows/**", "**/internal/protocol/**", "!$test"]
          list-mode: strict
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding/hex
            - encoding/json
            - errors
            - fmt
            - slices
            - strings
            - time
            - go.temporal.io/api/enums
            - go.temporal.io/sdk/temporal
            - go.temporal.io/sdk/workflow
            - github.com/moult/moult/internal/base/diag
            - github.com/moult/moult/internal/protocol

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

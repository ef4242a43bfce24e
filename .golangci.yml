version: "2"

run:
  timeout: 15m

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
        temporal-stays-out-of-the-build-logic:
          files: ["**/internal/**", "**/adapters/**", "!**/internal/test/e2e/**"]
          deny:
            - {pkg: go.temporal.io, desc: "only workflows, activities, worker and starter know Temporal"}
            - {pkg: github.com/temporalio, desc: "only worker/embedded knows the web UI"}
        only-embedded-links-the-server:
          files: ["$all", "!**/worker/embedded/**", "!**/internal/test/e2e/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: "it makes every test that links it slow; main hands it in"}
        drivers-stay-in-adapters:
          files: ["$all", "!$test", "!**/adapters/*/**"]
          deny:
            - {pkg: github.com/duckdb, desc: &driver "a driver belongs to its folder under adapters/"}
            - {pkg: github.com/jackc, desc: *driver}
            - {pkg: github.com/databricks, desc: *driver}
            - {pkg: github.com/snowflakedb, desc: *driver}
            - {pkg: github.com/microsoft/go-mssqldb, desc: *driver}
            - {pkg: cloud.google.com, desc: *driver}
        shared-code-names-no-adapter:
          files: ["**/internal/**", "**/activities/**", "**/starter/**", "**/worker/**", "!$test", "!**/internal/test/bench/**"]
          deny:
            - {pkg: github.com/moult/moult/adapters/, desc: "ask an adapter's capabilities; main hands the adapters in"}
        data-flows-one-way:
          files: ["**/internal/**", "**/adapters/**", "!**/internal/test/e2e/**"]
          deny:
            - {pkg: github.com/moult/moult/activities, desc: &above "this layer is above internal/ and adapters/"}
            - {pkg: github.com/moult/moult/starter, desc: *above}
            - {pkg: github.com/moult/moult/worker, desc: *above}
            - {pkg: github.com/moult/moult/workflows, desc: *above}
        workflows-are-deterministic:
          files: ["**/workflows/**", "!$test"]
          list-mode: strict
          allow:
            - errors
            - fmt
            - slices
            - strings
            - time
            - go.temporal.io/api/enums
            - go.temporal.io/sdk/temporal
            - go.temporal.io/sdk/workflow
            - github.com/moult/moult/internal/base/diag
            - github.com/moult/moult/internal/engine/tasks
            - github.com/moult/moult/internal/protocol

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

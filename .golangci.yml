version: "2"
run:
  tests: true
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, forbidigo, gocritic, ineffassign, intrange, makezero, nilerr, nolintlint, predeclared, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # Nothing can be done about a failed close of what was only read, or a failed report of progress.
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (io.WriteCloser).Close
        - (*io.PipeWriter).Close
        - (net.Listener).Close
        - (*net/http.Server).Close
        - (*compress/gzip.Writer).Close
        - golang.org/x/sys/unix.Close
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # The pure packages touch no file, clock or logger.
    depguard:
      rules:
        pure:
          files: ["**/internal/model/**", "**/internal/observed/**", "**/internal/cycle/owner/**", "**/internal/fold/**", "**/collector/*.go", "**/internal/report/notice/**", "!$test"]
          list-mode: strict
          allow:
            - gpu-textfile-collector/backend$
            - gpu-textfile-collector/internal/fold
            - gpu-textfile-collector/internal/model
            - gpu-textfile-collector/internal/observed
            - github.com/prometheus/client_model/go
            - github.com/prometheus/common/expfmt
            - github.com/prometheus/common/version
            - github.com/valyala/fastjson
            - google.golang.org/protobuf/proto
            - bytes
            - cmp
            - encoding
            - errors
            - fmt
            - hash
            - iter
            - maps
            - math$
            - math/bits
            - slices
            - sort
            - strconv
            - strings
            - time
            - unicode
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)$
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: ^(internal/(model|observed|cycle/owner|fold|report/notice)|collector)/}
      - {linters: [forbidigo], path: _test\.go$}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gpu-textfile-collector]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

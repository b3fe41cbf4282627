version: "2"
run:
  tests: true
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, gocritic, ineffassign, intrange, makezero, nilerr, nolintlint, predeclared, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # Nothing can be done about a failed close of what was only read, or a failed report of progress.
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (io.WriteCloser).Close
        - (net.Listener).Close
        - (*net/http.Server).Close
        - (*compress/gzip.Writer).Close
        - golang.org/x/sys/unix.Close
        - os.RemoveAll
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gpu-textfile-collector]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

NAME := gpu-textfile-collector
BINARY ?= build/$(NAME)
PREFIX ?= /usr/local
FUZZ_TIME ?= 5m
export DIST ?= dist
ifndef VERSION
VERSION := $(shell scripts/version.sh)
endif
ifeq ($(VERSION),)
$(error scripts/version.sh found no version)
endif
export VERSION

export CGO_ENABLED := 1
# NVML's header marks calls as deprecated that old drivers still need.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

STAMP := -X github.com/prometheus/common/version.Version=$(VERSION) \
	-X github.com/prometheus/common/version.Revision=$(shell git rev-parse --short HEAD 2>/dev/null)

.PHONY: build demo test lint generate picture e2e bench soak fuzz gpu-test gpu-test-kit packages deb rpm image install install-files clean
.NOTPARALLEL:

# Symbols are bound lazily, whatever the compiler's default is, because the driver's only exist after dlopen.
# The binary is not PIE, which is Go's default: a run starts it twice, and relocation took an eighth of its CPU.
build:
	go build -trimpath -ldflags "-s -w $(STAMP) -extldflags '-Wl,-z,lazy $(LINK_FLAGS)'" -o $(BINARY) .

demo: build
	@scripts/demo.sh $(BINARY)

test:
	go test -race -count=1 -timeout=30m ./...

lint:
	scripts/lint.sh

generate: build
	$(BINARY) metrics >docs/metrics.md
	$(BINARY) --help-markdown >docs/flags.md
	go -C tools/dashboard run . >packaging/grafana/dashboard.json
	go test -short -count=1 ./e2e -run HardwarePage -update
	go test -count=1 ./internal/model -run Manual -update

# It needs Chromium.
picture: demo
	go -C tools/browser run . -height=985 ../../build/demo/report.html ../../build/demo >/dev/null
	cp build/demo/report-1280-light.png docs/report.png

e2e:
	scripts/e2e.sh

bench: build
	go run ./e2e/bench -baseline="$(or $(BASELINE),$(shell scripts/release-binary.sh b9dfac2))" $(BENCH_FLAGS) $(BINARY)

soak:
	go test -count=1 -timeout=3h -parallel=4 -v ./e2e -run Campaign -soak -seed=$(or $(SEED),$(shell date +%s))

fuzz:
	scripts/fuzz.sh $(FUZZ_TIME)

# Where there is no Go, it runs the kit that was built elsewhere.
gpu-test: $(if $(shell command -v go),gpu-test-kit)
	build/gpu-test/gpu-check -out=build/gpu-test $(GPU_TEST_FLAGS)

gpu-test-kit:
	$(MAKE) --no-print-directory build BINARY=build/gpu-test/$(NAME)
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o build/gpu-test/gpu-check ./e2e/gpucheck

packages:
	rm -f $(DIST)/$(NAME)*.deb $(DIST)/$(NAME)*.rpm
	scripts/package.sh amd64 deb rpm
	scripts/package.sh arm64 deb rpm
	cd $(DIST) && sha256sum $(NAME)*.deb $(NAME)*.rpm >SHA256SUMS

deb rpm:
	scripts/package.sh host $@

image:
	scripts/image.sh

# `make && sudo make install` must work where root has no Go.
install: $(if $(shell command -v go),build) install-files

SHARE = $(DESTDIR)$(PREFIX)/share
# The man page and the completions come from the flags, so a cross build needs a native binary too.
NATIVE = $(if $(filter build/$(NAME),$(BINARY)),$(BINARY),go run .)

install-files:
	install -D -m 755 $(BINARY) $(DESTDIR)$(PREFIX)/bin/$(NAME)
	test -e $(DESTDIR)/etc/default/$(NAME) || install -D -m 644 packaging/default $(DESTDIR)/etc/default/$(NAME)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/systemd/system systemd/*
	sed -i 's|=/usr/bin/|=$(PREFIX)/bin/|' $(DESTDIR)$(PREFIX)/lib/systemd/system/$(NAME)*.service
	install -D -m 644 -t $(SHARE)/$(NAME) packaging/prometheus/alerts.yml packaging/prometheus/records.yml packaging/grafana/dashboard.json
	install -m 644 docs/alerts.md $(SHARE)/$(NAME)/runbook.md
	install -D -m 755 -t $(SHARE)/$(NAME)/slurm packaging/slurm/*
	sed -i 's|/usr/bin/$(NAME)|$(PREFIX)/bin/$(NAME)|' $(SHARE)/$(NAME)/slurm/*
	install -d $(SHARE)/man/man8 $(SHARE)/bash-completion/completions $(SHARE)/zsh/site-functions
	umask 022 && $(NATIVE) --help-man >$(SHARE)/man/man8/$(NAME).8 && gzip -9nf $(SHARE)/man/man8/$(NAME).8
	umask 022 && $(NATIVE) --completion-script-bash >$(SHARE)/bash-completion/completions/$(NAME)
	umask 022 && $(NATIVE) --completion-script-zsh >$(SHARE)/zsh/site-functions/_$(NAME)

clean:
	rm -rf build dist

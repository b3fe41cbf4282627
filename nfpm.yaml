# scripts/package.sh sets the variables, and fills $STAGE through `make install`.
name: gpu-textfile-collector
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
release: 1
section: admin
priority: optional
maintainer: gpu-textfile-collector maintainers <maintainers@gpu-textfile-collector.example>
license: Apache-2.0
description: |-
  NVIDIA GPU metrics for node_exporter
  Publishes the state and health of NVIDIA GPUs, the pods, jobs and users on
  them, and the energy that each took, through the textfile collector of
  node_exporter. It opens no port and changes no GPU setting.
changelog: build/package/changelog.yaml

contents:
  - {src: "${STAGE}/usr/bin/gpu-textfile-collector", dst: /usr/bin/, expand: true}
  - {src: "${STAGE}/etc/default/gpu-textfile-collector", dst: /etc/default/, type: config|noreplace, expand: true}
  # Debian 12 keeps units in /lib, which is a link into /usr from there on.
  - {src: "${STAGE}/usr/lib/systemd/system/*", dst: /lib/systemd/system/, packager: deb, expand: true}
  - {src: "${STAGE}/usr/lib/systemd/system/*", dst: /usr/lib/systemd/system/, packager: rpm, expand: true}
  - {src: "${STAGE}/usr/share/gpu-textfile-collector", dst: /usr/share/gpu-textfile-collector, type: tree, expand: true}
  - {src: "${STAGE}/usr/share/bash-completion/completions/*", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${STAGE}/usr/share/zsh/site-functions/*", dst: /usr/share/zsh/vendor-completions/, packager: deb, expand: true}
  - {src: "${STAGE}/usr/share/zsh/site-functions/*", dst: /usr/share/zsh/site-functions/, packager: rpm, expand: true}
  - {src: "${STAGE}/usr/share/man/man8/*", dst: /usr/share/man/man8/, packager: deb, expand: true}
  - {src: "${STAGE}/usr/share/man/man8/gpu-textfile-collector.8.gz", dst: /usr/share/man/man8/gpu-textfile-collector.8.gz, type: doc, packager: rpm, expand: true}
  - {src: packaging/copyright, dst: /usr/share/doc/gpu-textfile-collector/, packager: deb}
  - {src: build/package/THIRD-PARTY.gz, dst: /usr/share/doc/gpu-textfile-collector/, packager: deb}
  - {src: packaging/lintian-overrides, dst: /usr/share/lintian/overrides/gpu-textfile-collector, packager: deb}
  - {dst: /usr/share/licenses/gpu-textfile-collector, type: dir, packager: rpm}
  - {src: LICENSE, dst: /usr/share/licenses/gpu-textfile-collector/LICENSE, type: license, packager: rpm}
  - {src: build/package/THIRD-PARTY.gz, dst: /usr/share/licenses/gpu-textfile-collector/THIRD-PARTY.gz, type: license, packager: rpm}
umask: 0o022

scripts:
  postinstall: packaging/scripts/postinstall.sh
  preremove: packaging/scripts/preremove.sh
  postremove: packaging/scripts/postremove.sh

overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
    suggests: [prometheus-node-exporter]
  rpm:
    depends: ["glibc >= ${GLIBC}"]
rpm:
  group: Applications/System
  summary: NVIDIA GPU metrics for node_exporter
  buildhost: localhost

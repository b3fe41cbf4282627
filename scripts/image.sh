#!/bin/bash
# image.sh [TARGET...] builds an OCI archive of $VERSION into $DIST, for amd64 and arm64 or for the
# targets of package.sh that are named. It holds the packages' binary and Debian's C library.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

name=gpu-textfile-collector
work=build/image
layout=$work/layout
tag=${VERSION//[+~]/_} # a tag cannot contain these characters
number=${VERSION%%[+~]*} # the chart's default tag
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
[ $# -gt 0 ] || set -- amd64 arm64
command -v apt-get >/dev/null || die "the image takes its C library from Debian's archive, so build it on Debian"

# pack DIR prints a reproducible tar file of a directory.
pack() { tar -C "$1" --sort=name --mtime="@$epoch" --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --transform='s|^\./||S' -cf - .; }

# store TYPE saves its input as a blob, and prints the fields of its descriptor.
store() {
	local file digest
	file=$(mktemp -p $work) && cat >"$file"
	digest=$(sha256sum <"$file" | cut -d' ' -f1)
	printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d' "$1" "$digest" "$(stat -c %s "$file")"
	mv "$file" "$layout/blobs/sha256/$digest"
}

# add_libc ARCH ROOT unpacks the C library, which the driver's library needs too. It uses private
# package lists, so another architecture needs no root and no change to this machine.
add_libc() {
	local dir=$PWD/$work/apt-$1
	local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
		-o "Dir::State::Lists=$dir" -o "Dir::Cache=$dir" -o Dir::State::Status=/dev/null)
	mkdir -p "$dir/partial" "$2/var/lib/dpkg/status.d"
	"${apt[@]}" update || true # one unreachable third-party source must not stop the build
	(cd "$dir" && "${apt[@]}" download libc6) || die "apt's sources have no libc6 for $1"
	dpkg-deb -x "$dir"/libc6_*.deb "$2"
	rm -rf "$2"/usr/lib/*/gconv "$2/usr/share/lintian"
	dpkg-deb -f "$dir"/libc6_*.deb >"$2/var/lib/dpkg/status.d/libc6" # for vulnerability scanners
	# Debian 13 and later leave these links to another package.
	for link in lib lib64; do
		[ -e "$2/$link" ] || [ ! -e "$2/usr/$link" ] || ln -s usr/$link "$2/$link"
	done
}

rm -rf $work && mkdir -p $layout/blobs/sha256 "$DIST"
manifests=
for target; do
	arch=$target
	[ "$target" != host ] || arch=$(go env GOARCH)
	root=$work/root-$arch
	scripts/package.sh "$target"
	add_libc "$arch" "$root"
	install -D -t "$root/usr/bin" "build/package/bin-$target/$name"
	install -D -m 644 -t "$root/usr/share/doc/$name" LICENSE build/package/THIRD-PARTY.gz

	pack "$root" >$work/layer.tar
	layer=$(gzip -n <$work/layer.tar | store layer.v1.tar+gzip)
	config=$(store config.v1+json <<JSON
{"architecture": "$arch", "os": "linux", "created": "$(date -u -d "@$epoch" +%FT%TZ)",
 "config": {"Entrypoint": ["/usr/bin/$name"], "Env": ["PATH=/usr/bin"],
  "Labels": {"org.opencontainers.image.title": "$name", "org.opencontainers.image.version": "$VERSION"}},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <$work/layer.tar | cut -d' ' -f1)"]}}
JSON
	)
	manifest=$(store manifest.v1+json <<JSON
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": {$config}, "layers": [{$layer}]}
JSON
	)
	manifests+="${manifests:+, }{$manifest, \"platform\": {\"architecture\": \"$arch\", \"os\": \"linux\"}}"
done

index=$(store index.v1+json <<JSON
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [$manifests]}
JSON
)
named() { echo "{$index, \"annotations\": {\"org.opencontainers.image.ref.name\": \"$1\", \"io.containerd.image.name\": \"localhost/$name:$1\"}}"; }
tags="$(named "$tag"), $(named latest)"
[ "$tag" = "$number" ] || tags+=", $(named "$number")"
echo "{\"schemaVersion\": 2, \"manifests\": [$tags]}" >$layout/index.json
echo '{"imageLayoutVersion": "1.0.0"}' >$layout/oci-layout

rm -f "$DIST/$name"_*.oci.tar
pack $layout >"$DIST/${name}_$tag.oci.tar"
echo "created image: $DIST/${name}_$tag.oci.tar"

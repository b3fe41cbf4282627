#!/bin/bash
# package.sh TARGET FORMAT... builds packages of $VERSION into $DIST. TARGET is amd64 or arm64 for
# the cross toolchain and its old glibc, or host for this machine's compiler.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

target=$1
shift
work=build/package
export STAGE=$work/$target
rm -rf "$STAGE" && mkdir -p "$STAGE" "$DIST"
nfpm=$(go -C tools/nfpm tool -n nfpm)

binary=$work/bin-$target/gpu-textfile-collector
if [ "$target" = host ]; then
	arch=$(go env GOARCH)
	newest_glibc=
	make --no-print-directory build BINARY="$binary"
else
	arch=$target
	newest_glibc=2.28 # RHEL 8
	compiler=$(cross_compiler "$arch")
	"$compiler" -dumpspecs >"$work/specs-$arch" # replaces the compiler's specs file, which adds an RPATH
	CC=$compiler GOARCH=$arch make --no-print-directory build BINARY="$binary" LINK_FLAGS="-specs=$work/specs-$arch"
fi
GLIBC=$(scripts/check-binary.sh "$binary" $newest_glibc)
make --no-print-directory install-files BINARY="$binary" DESTDIR="$STAGE" PREFIX=/usr

# The licences of all modules in the binary, and of Go.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' . | sort -u |
	cat - <(echo "go $(go env GOROOT)") | while read -r module dir; do
	printf '\n==> %s <==\n\n' "$module"
	find "$dir/" -maxdepth 1 -type f \( -name 'LICEN[CS]E*' -o -name 'COPYING*' -o -name 'NOTICE*' \) -print0 | sort -z | xargs -0r cat
done | gzip -9n >$work/THIRD-PARTY.gz

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
cat >$work/changelog.yaml <<CHANGELOG
- semver: "$VERSION-1"
  date: $(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)
  packager: $(sed -n 's/^maintainer: //p' nfpm.yaml)
  deb: {urgency: medium, distributions: [stable]}
  changes: [{note: CHANGELOG.md in the source has the changes.}]
CHANGELOG

export GLIBC SOURCE_DATE_EPOCH
for format; do
	GOARCH=$arch "$nfpm" package --packager "$format" --target "$DIST/"
done

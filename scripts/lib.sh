# shellcheck shell=bash
# Shared by the build and test scripts: where tools are cached, and how they are installed.

cache=${GTC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpu-textfile-collector}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# conda_env NAME PACKAGE... prints the prefix of an environment that holds the packages.
conda_env() {
	local prefix
	prefix=$cache/$1-$(echo "$*" | sha256sum | cut -c1-8)
	shift
	if [ ! -e "$prefix/.complete" ]; then
		command -v micromamba >/dev/null || die "micromamba is needed to install $*"
		rm -rf "$prefix"
		micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || die "cannot install $*"
		touch "$prefix/.complete"
	fi
	echo "$prefix"
}

# cross_compiler ARCH prints the path of a compiler for amd64 or arm64 that links against glibc 2.17.
cross_compiler() {
	local prefix cpu=x86_64
	[ "$1" = amd64 ] || cpu=aarch64
	prefix=$(conda_env cc gcc_linux-64=14 gcc_linux-aarch64=14 sysroot_linux-64=2.17 sysroot_linux-aarch64=2.17) || exit
	echo "$prefix/bin/$cpu-conda-linux-gnu-gcc"
}

# apt_install PACKAGE... installs the Debian packages that are not installed yet.
apt_install() {
	local missing=() package
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	[ "$(id -u)" = 0 ] || die "run as root, or install: ${missing[*]}"
	apt-get update -qq >&2 || true # one unreachable third-party source must not stop the install
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# apt_unpack PACKAGE prints a directory that holds the package's files. Unlike an install, it starts no service.
apt_unpack() {
	local dir=$cache/$1
	if [ ! -e "$dir/.complete" ]; then
		rm -rf "$dir" && mkdir -p "$dir"
		apt-get update -qq >&2 || true
		(cd "$dir" && apt-get download -qq "$1" && dpkg-deb -x ./*.deb . && touch .complete) >&2 || die "cannot fetch $1"
	fi
	echo "$dir"
}

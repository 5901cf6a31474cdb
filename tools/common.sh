# Sourced by the other scripts here. Leaves the shell in the project's root.
set -euo pipefail

# Holds the build tools and the emulated Python. Several clones can share one.
SYSROOT=$(realpath -m "${ACL_SYSROOT:-$(dirname "${BASH_SOURCE[0]}")/../build/sysroot}")
BUILD_ENV=$SYSROOT/build-env
cd "$(dirname "${BASH_SOURCE[0]}")/.."

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# usage STATUS: prints the comment at the top of the script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "tools/${0##*/}" >&2
    exit "$1"
}

# need COMMAND PACKAGE...
need() {
    command -v "$1" >/dev/null || fail "$1 is missing: apt-get install ${*:2}"
}

# private_apt FOLDER ARCHITECTURE: sets the array apt_get to a command that keeps all its state in FOLDER.
private_apt() {
    local apt=$1 file
    mkdir -p "$apt"/{lists/partial,cache/archives/partial,conf.d}
    : >"$apt/status"
    # Keep the host's proxy settings, but not its hooks, which would clean the host's cache.
    for file in /etc/apt/apt.conf.d/*; do
        grep -qE '(Pre|Post)-Invoke' "$file" || ln -sf "$file" "$apt/conf.d/"
    done
    echo "Dir::Etc::parts \"$apt/conf.d\";" >"$apt/apt.conf"
    apt_get=(env APT_CONFIG="$apt/apt.conf" apt-get -qq -o APT::Architecture="$2"
        -o APT::Architectures="$2" -o Dir::State="$apt" -o Dir::State::lists="$apt/lists"
        -o Dir::State::status="$apt/status" -o Dir::Cache="$apt/cache" -o Dir::Log="$apt")
}

# A virtual environment with what setup.py and auditwheel need. It is updated when that changes.
make_build_env() {
    local wanted record=$BUILD_ENV/requirements.txt
    need python3 python3 python3-venv python3-dev
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or newer"
    wanted=$(python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")
print("auditwheel>=6.3", "patchelf", "onnx", sep="\n")')
    [ ! -f "$record" ] || [ "$(<"$record")" != "$wanted" ] || return 0
    python3 -c 'import ensurepip' 2>/dev/null || fail "venv is missing: apt-get install python3-venv"
    [ -x "$BUILD_ENV/bin/pip" ] || python3 -m venv "$BUILD_ENV"
    "$BUILD_ENV/bin/pip" install -q --disable-pip-version-check -r /dev/stdin <<<"$wanted"
    echo "$wanted" >"$record"
}

# toolchain_compiler ARCH: where tools/make-toolchain puts it.
toolchain_compiler() {
    echo "$SYSROOT/toolchain-$1/bin/$1-conda-linux-gnu-gcc"
}

# build_for ARCH: from here on, `python` builds for ARCH. The compiler is the one that CC names, or
# ACL_CROSS_CC in a cross build; else the one from tools/make-toolchain; else the distribution's.
# The limited API is the same on both architectures, so a cross build needs only the host's Python headers.
build_for() {
    local compiler=${CC:-} fallback=gcc packages=(gcc libc6-dev) headers
    if [ "$1" != "$(uname -m)" ]; then
        [ "$1" = aarch64 ] || fail "an $1 build needs an $1 machine"
        compiler=${ACL_CROSS_CC:-} fallback=aarch64-linux-gnu-gcc
        packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
        export CFLAGS=${CFLAGS:-} # Python's own are for the host.
    fi
    if [ -z "$compiler" ]; then
        compiler=$(toolchain_compiler "$1")
        [ -x "$compiler" ] || compiler=$fallback
    fi
    need "${compiler%% *}" "${packages[@]}"
    echo '#include <stdlib.h>' | $compiler -fsyntax-only -xc - 2>/dev/null ||
        fail "the $1 C library is missing: apt-get install ${packages[1]}"
    export CC=$compiler LDSHARED="$compiler -shared"
    if [[ $CC != ccache* ]] && command -v ccache >/dev/null; then CC="ccache $CC"; fi
    make_build_env
    export PATH=$BUILD_ENV/bin:$PATH _PYTHON_HOST_PLATFORM=linux-$1
    headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [ -f "$headers/Python.h" ] || fail "Python.h is missing: apt-get install python3-dev"
    # Debian's pyconfig.h includes a file under the target's name, from a folder that only its own
    # native compiler searches.
    mkdir -p build/include
    ln -sfn "/usr/include/$(uname -m)-linux-gnu" "build/include/$1-linux-gnu"
    export CPPFLAGS="-Ibuild/include ${CPPFLAGS:-}"
}

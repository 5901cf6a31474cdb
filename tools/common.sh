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

# A virtual environment with what setup.py and auditwheel need.
make_build_env() {
    [ -x "$BUILD_ENV/bin/auditwheel" ] && return
    need python3 python3 python3-venv python3-dev
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or newer"
    python3 -c 'import ensurepip' 2>/dev/null || fail "venv is missing: apt-get install python3-venv"
    python3 -m venv "$BUILD_ENV"
    python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
        "$BUILD_ENV/bin/pip" install -q --disable-pip-version-check -r /dev/stdin "auditwheel>=6.3" patchelf onnx
}

# build_for ARCH: from here on, `python` builds for ARCH. The limited API is the same on both
# architectures, so a cross build needs only the host's Python headers.
build_for() {
    local compiler=${CC:-gcc} headers
    if [ "$1" != "$(uname -m)" ]; then
        [ "$1" = aarch64 ] || fail "an $1 build needs an $1 machine"
        compiler=${ACL_CROSS_CC:-aarch64-linux-gnu-gcc}
        need "${compiler%% *}" gcc-aarch64-linux-gnu libc6-dev-arm64-cross
        echo '#include <stdlib.h>' | $compiler -fsyntax-only -xc - 2>/dev/null ||
            fail "the aarch64 C library is missing: apt-get install libc6-dev-arm64-cross"
        export CC=$compiler LDSHARED="$compiler -shared" CFLAGS="-DNDEBUG -fwrapv"
        if command -v ccache >/dev/null; then CC="ccache $CC"; fi
    fi
    need "${compiler%% *}" gcc libc6-dev
    make_build_env
    export PATH=$BUILD_ENV/bin:$PATH _PYTHON_HOST_PLATFORM=linux-$1
    headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [ -f "$headers/Python.h" ] || fail "Python.h is missing: apt-get install python3-dev"
    if [ "$1" != "$(uname -m)" ]; then
        # Debian's pyconfig.h includes a file under the target's name.
        mkdir -p build/include
        ln -sfn "/usr/include/$(uname -m)-linux-gnu" build/include/aarch64-linux-gnu
        export CPPFLAGS=-Ibuild/include
    fi
}

#!/usr/bin/env bash
# cross_build.sh x86_64|aarch64: builds that CPU's wheel from the sdist, on a Debian machine of
# either kind, and leaves in build/ARCH:
#   wheel/    the wheel, checked by auditwheel
#   site/     the wheel installed, with what the tests need
#   environment   the variables that make pip and setuptools build for that CPU
#   python    Debian's Python for that CPU under QEMU, which reads the model from QEMU_CPU
set -euo pipefail
arch=$1 work=$PWD/build/$1
root=$work/root
debian_arch=$([ "$arch" = aarch64 ] && echo arm64 || echo amd64)
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')

if [ ! -e "$root/usr/bin/python$version" ]; then
    # apt gets a state of its own, so the machine's is left alone.
    mkdir -p "$root" "$work"/apt/{lists,archives}/partial
    touch "$work/apt/status"
    apt=(apt-get -qq -o APT::Architecture="$debian_arch" -o APT::Architectures="$debian_arch"
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --yes --no-install-recommends \
        "python$version" "libpython$version-dev" libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
    find "$root" -type l -lname '/*' -print0 | while read -rd '' link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
fi

cat >"$work/environment" <<END
export CC=$arch-linux-gnu-gcc LDSHARED="$arch-linux-gnu-gcc -shared" CFLAGS="$WARNINGS"
export CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include"
export _PYTHON_HOST_PLATFORM=linux-$arch
export SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-$arch-linux-gnu.so
END

rm -rf "$work"/{dist,source,wheel,site}
mkdir "$work/source"
flock build python -m build --quiet --no-isolation --sdist --outdir "$work/dist"
tar -xf "$work"/dist/*.tar.gz --strip-components 1 -C "$work/source"
(
    source "$work/environment"
    python -m build --quiet --no-isolation --wheel --outdir "$work/dist" "$work/source"
)

auditwheel repair --wheel-dir "$work/wheel" "$work"/dist/*.whl 2>&1 | tail -n 1
wheel=$(ls "$work"/wheel/*.whl)
echo "$(basename "$wheel"): $(stat -c %s "$wheel") bytes"
[ "$(stat -c %s "$wheel")" -lt 2000000 ] || { echo "the wheel is over 2 MB"; exit 1; }
if python -m zipfile --list "$wheel" | grep '\.libs/.*\.so'; then
    echo "the wheel links a library that is not libc's"
    exit 1
fi

python -m pip install --quiet --no-warn-conflicts --root-user-action ignore --target "$work/site" \
    --only-binary :all: --platform=manylinux{2014,_2_17,_2_27,_2_28,_2_34}_"$arch" --group test "$wheel"

cat >"$work/python" <<END
#!/bin/sh
export PYTHONHOME=$root/usr PYTHONPATH=\${PYTHONPATH:+\$PYTHONPATH:}$work/site
exec qemu-$arch -L $root -0 $work/python $root/usr/bin/python$version "\$@"
END
chmod +x "$work/python"

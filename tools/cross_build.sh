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

tools/debian_root.sh "$work" "$debian_arch" "$(source /etc/os-release && echo "$VERSION_CODENAME")" \
    "python$version" "libpython$version-dev" libstdc++6

cat >"$work/environment" <<END
export CC=$arch-linux-gnu-gcc LDSHARED="$arch-linux-gnu-gcc -shared -s" CFLAGS="$WARNINGS"
export CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include"
export _PYTHON_HOST_PLATFORM=linux-$arch
export SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-$arch-linux-gnu.so
END

rm -rf "$work"/{wheel,site}
tools/unpack_sdist.sh "$work"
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
unset OPENBLAS_CORETYPE # it would name the host's CPU, whose instructions the emulated one may lack
export PYTHONHOME=$root/usr PYTHONPATH=\${PYTHONPATH:+\$PYTHONPATH:}$work/site
exec qemu-$arch -L $root -0 $work/python $root/usr/bin/python$version "\$@"
END
chmod +x "$work/python"

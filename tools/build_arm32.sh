#!/usr/bin/env bash
# Builds for 32-bit Arm, and leaves in build/arm32/python a Python that has the result and runs
# under QEMU. It is Debian 13's, since Debian 12's NumPy is too old and PyPI has none for this CPU.
set -euo pipefail
work=$PWD/build/arm32 version=3.13 triplet=arm-linux-gnueabihf
root=$work/root libraries=$work/root/usr/lib/$triplet
tools/debian_root.sh "$work" armhf trixie "libpython$version-dev" python3-{numpy,numpy-dev,scipy}
tools/unpack_sdist.sh "$work"
rm -rf "$work/site"
python -m pip install --quiet --no-warn-conflicts --root-user-action ignore --target "$work/site" \
    --python-version "$version" --only-binary :all: mpmath pytest pytest-xdist threadpoolctl

numpy=$(dirname "$(dirname "$(find "$root" -name _numpyconfig.h | head -n 1)")")
cd "$work/source"
# Raspberry Pi OS has a 64-bit kernel, so its Python names that platform, as this one does.
CC=$triplet-gcc LDSHARED="$triplet-gcc -shared" CFLAGS=$WARNINGS _PYTHON_HOST_PLATFORM=linux-aarch64 \
    CPPFLAGS="-I$root/usr/include/python$version -I$numpy -idirafter $root/usr/include" \
    SETUPTOOLS_EXT_SUFFIX=.so python setup.py --quiet build --build-lib "$work/site"

cat >"$work/python" <<END
#!/bin/sh
export PYTHONHOME=$root/usr PYTHONPATH=$work/site
exec qemu-arm -L $root -E LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack -0 $work/python \\
    $root/usr/bin/python$version "\$@"
END
chmod +x "$work/python"

#!/usr/bin/env bash
# Builds for Windows with MinGW, and leaves in build/windows/python a Python that has the result and
# runs under Wine. That tests Windows' ABI and API, and says nothing about MSVC.
set -euo pipefail
work=$PWD/build/windows version=3.11 compiler=x86_64-w64-mingw32-gcc
root=$work/root site=$work/root/Lib/site-packages
if [ ! -e "$site/pytest" ]; then
    micromamba create --quiet --yes --prefix "$root" --platform win-64 --channel conda-forge \
        "python=$version" >/dev/null
    python -m pip install --quiet --no-warn-conflicts --root-user-action ignore --target "$site" \
        --platform win_amd64 --python-version "$version" --only-binary :all: --group test colorama
fi
tools/unpack_sdist.sh "$work"
rm -rf "$site/fastact"

cd "$work/source"
CC=$compiler LDSHARED="$compiler -shared" CFLAGS=$WARNINGS SETUPTOOLS_EXT_SUFFIX=.pyd \
    CPPFLAGS="-I$root/include -I$site/numpy/_core/include" python setup.py --quiet \
    build_ext --library-dirs "$root/libs" --libraries "python${version/./}" build --build-lib "$site"

# Wine's own C runtime lacks functions that NumPy needs, so conda-forge's takes its place.
cat >"$work/python" <<END
#!/bin/sh
export WINEDEBUG=-all WINEPREFIX=$work/prefix WINEDLLOVERRIDES=ucrtbase=n WINEPATH=Z:$root/Library/bin
[ -e "\$WINEPREFIX" ] || wine winecfg -v win10 >/dev/null 2>&1
exec wine $root/python.exe "\$@" </dev/null
END
chmod +x "$work/python"

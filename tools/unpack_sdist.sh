#!/usr/bin/env bash
# unpack_sdist.sh FOLDER: builds the sdist, and unpacks it into FOLDER/source. What is built from
# there shares no object file with another build, and shows whether the sdist is whole.
set -euo pipefail
rm -rf "$1"/{dist,source}
mkdir -p "$1/source"
flock build python -m build --quiet --no-isolation --sdist --outdir "$1/dist"
tar -xf "$1"/dist/*.tar.gz --strip-components 1 -C "$1/source"

#!/usr/bin/env bash
# try_install.sh native|ARCH: tries the wheel from the sdist, and an install from a
# git URL, outside the checkout. ARCH runs under QEMU.
set -euo pipefail
checkout=$PWD scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
arch=${1/native/$(uname -m)}
work=$checkout/build/$arch
python=$([ "$1" = native ] && echo python || echo "$work/python")
cd "$scratch"

# A repository of the checkout as it stands, committed or not.
git init --quiet --bare --initial-branch main repository.git
git=(git --git-dir "$scratch/repository.git" --work-tree "$checkout" -c user.name=fastact -c user.email=)
"${git[@]}" -C "$checkout" add --all
"${git[@]}" commit --quiet --message "The checkout"
(
    source "$work/environment"
    python -m pip install --quiet --root-user-action ignore --no-deps --no-build-isolation \
        --target from_git "git+file://$scratch/repository.git"
)
cat >script.py <<'END'
import sys

import numpy as np

import fastact

arr = np.array([-1, 3, 8], np.float32)
fastact.relu6(arr, out=arr)
dx, dy = fastact.grad.add(arr, arr, 1.0, fastact.get("elu", alpha=2))
assert arr.tolist() == [0, 3, 6]
assert fastact.__file__.startswith(sys.argv[1]), fastact.__file__
assert fastact.backend() in sys.argv[2:], fastact.backend()
print(fastact.__file__, "ran on", fastact.backend())
END
backends=$([ "$arch" = aarch64 ] && echo neon || echo avx2 avx512)
for site in "$work/site" "$scratch/from_git"; do
    PYTHONPATH=$site:$work/site $python script.py "$site" $backends
done

if [ "$1" = native ]; then
    python -m venv --without-pip user
    python -m pip --python user install --quiet --no-compile mypy "$work"/wheel/*.whl
    user/bin/mypy --strict script.py
fi

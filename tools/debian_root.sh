#!/usr/bin/env bash
# debian_root.sh FOLDER ARCH SUITE PACKAGES: unpacks Debian's packages for that CPU, with all that
# they need, into FOLDER/root, for QEMU to run.
set -euo pipefail
work=$1 arch=$2 suite=$3 root=$1/root
shift 3
[ ! -e "$root/complete" ] || exit 0

# apt gets a state of its own, so the machine's is left alone.
mkdir -p "$root" "$work"/apt/{lists,archives}/partial
touch "$work/apt/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main" \
    >"$work/apt/sources.list"
apt=(apt-get -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch"
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1
    -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --yes --no-install-recommends "$@"
for package in "$work"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
find "$root" -type l -lname '/*' -print0 | while read -rd '' link; do
    ln -sfn "$root$(readlink "$link")" "$link"
done
touch "$root/complete"

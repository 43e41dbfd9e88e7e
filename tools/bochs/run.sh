#!/usr/bin/env bash
# run.sh OBJECTS: links compare.c to the object files of an x86_64 build, and runs it. A CPU without
# AVX-512, or BOCHS=1, takes Bochs's Skylake-X, since QEMU cannot run those instructions.
set -euo pipefail
objects=$(realpath "$1") here=$(realpath "$(dirname "$0")") scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

compile=(x86_64-linux-gnu-gcc -O2 -fno-strict-aliasing $WARNINGS -I"$here/../../csrc")
mapfile -t built < <(find "$objects" -path '*/csrc/*.o' ! -path '*/text/*' ! -name pool.o)
if [ -z "${BOCHS:-}" ] && grep -qw avx512vl /proc/cpuinfo; then
    "${compile[@]}" -o program "$here/compare.c" "${built[@]}" "$objects/csrc/runtime/pool.o" -pthread -lm
    ./program | sed -n 's/^@//p'
    exit
fi

"${compile[@]}" -ffreestanding -fno-pic -static -nostdlib \
    -Wl,--section-start=.boot=0x7c00,-Ttext=0x100000,--entry=main,--build-id=none -o program \
    "$here/boot.S" "$here/bare.c" "$here/compare.c" "${built[@]}"
x86_64-linux-gnu-objcopy -O binary --only-section=.boot program boot_sector
x86_64-linux-gnu-objcopy -O binary --remove-section=.boot program rest
cat boot_sector rest >disk
truncate --size $((20 * 16 * 63 * 512)) disk # whole cylinders

cat >settings <<END
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
megs: 32
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
boot: disk
ata0-master: type=disk, path=disk, mode=flat
port_e9_hack: enabled=1
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: /dev/null
END
# The debugger waits to be told to continue. Bochs's exit status means nothing, so the text decides.
printf 'continue\nquit\n' >commands
(TERM=vt100 timeout 1200 bochs -q -f settings -rc commands </dev/null 2>&1 || true) |
    sed -n 's/^@//p' | tee verdict
grep -q "agree on every kernel" verdict

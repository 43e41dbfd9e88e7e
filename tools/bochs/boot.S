/* A boot sector that goes straight to 64-bit mode and calls `main`. Bochs has already put the
 * program in memory, page tables included. */
    .section .boot, "ax"
    .code16
    cli
    mov $0x2401, %ax            /* the BIOS opens the addresses above 1 MiB */
    int $0x15
    cli
    lgdtl %cs:descriptor_table_extent
    mov $top_table, %eax
    mov %eax, %cr3
    mov $(1 << 5 | 1 << 9 | 1 << 18), %eax      /* large addresses, SSE, XSAVE */
    mov %eax, %cr4
    mov $0xc0000080, %ecx
    rdmsr
    bts $8, %eax                /* long mode */
    wrmsr
    mov $(1 << 31 | 1 << 1 | 1), %eax           /* paging, coprocessor, protection */
    mov %eax, %cr0
    ljmp $8, $1f

    .code64
1:  mov $0b11100111, %eax       /* "the system saves" x87, SSE, AVX and AVX-512 registers */
    xor %edx, %edx
    xor %ecx, %ecx
    xsetbv
    mov $32 << 20, %esp
    call main
    ud2                         /* with no handler, this triple fault ends the emulation */

descriptor_table:
    .quad 0, 1 << 53 | 1 << 47 | 0b11 << 43     /* 64-bit, present, code */
descriptor_table_extent:
    .word 15
    .long descriptor_table
    .org 510
    .byte 0x55, 0xaa

/* The first 32 MiB, each address mapped to itself. */
    .data
    .balign 4096
top_table:
    .quad middle_table + 3
    .balign 4096
middle_table:
    .quad large_pages + 3
    .balign 4096
large_pages:
    .set page, 0
    .rept 16
    .quad page << 21 | 0x83
    .set page, page + 1
    .endr
    .balign 4096

    .section .note.GNU-stack, ""

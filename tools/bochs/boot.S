/* A boot sector that goes straight to 64-bit mode, reads the rest of the disk to 1 MiB, and calls
 * `main`. */
    .section .boot, "ax"
    .code16
    mov $0x2401, %ax            /* the BIOS opens the addresses above 1 MiB */
    int $0x15
    cli
    lgdtl %cs:descriptor_table_extent
    movl $0x2003, %cs:0x1000    /* two page tables map the first GiB to itself */
    movl $0x83, %cs:0x2000
    mov $0x1000, %eax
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

    mov $1 << 20, %edi
    mov $1, %ebx                /* the sector */
2:  mov %rbx, %rax
    shl $8, %rax
    or read_one_sector, %rax
    mov $0x1f2, %edx
3:  out %al, %dx                /* a byte to each of the disk's six registers */
    shr $8, %rax
    inc %edx
    cmp $0x1f8, %edx
    jne 3b
    dec %edx
4:  in %dx, %al
    test $8, %al                /* data ready */
    jz 4b
    mov $0x1f0, %edx
    mov $256, %ecx
    rep insw
    inc %ebx
    cmp $_end, %edi
    jb 2b

    mov $32 << 20, %esp
    call main
    ud2                         /* with no handler, this triple fault ends the emulation */

read_one_sector:
    .byte 1, 0, 0, 0, 0xe0, 0x20, 0, 0
descriptor_table:
    .quad 0, 1 << 53 | 1 << 47 | 0b11 << 43     /* 64-bit, present, code */
descriptor_table_extent:
    .word 15
    .long descriptor_table
    .org 510
    .byte 0x55, 0xaa

    .section .note.GNU-stack, ""

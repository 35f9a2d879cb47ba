# The boot sector: loads the rest of the runner, enters 64-bit mode with the CPU's vector
# registers enabled, and calls pc_main.

        .intel_syntax noprefix
        .equ    PML4, 0x1000
        .equ    PDPT, 0x2000
        .equ    DIRECTORY, 0x3000
        .equ    PRESENT_WRITABLE, 3
        .equ    LARGE, 1 << 7
        .equ    CODE_SELECTOR, 8
        .equ    STACK_TOP, 0x400000

        .section .boot, "ax"
        .code16
        xor     ax, ax
        mov     ds, ax
        mov     es, ax
        mov     ss, ax
        mov     sp, 0x7c00
        mov     si, offset rest_of_runner
        mov     ah, 0x42                        # Extended read, from the boot drive in dl.
        int     0x13
        mov     ax, 0x2401                      # Enable the A20 line.
        int     0x15
        cli
        cld

        # Map the first GiB to itself, in large pages.
        mov     di, PML4
        mov     cx, DIRECTORY + 0x1000 - PML4
        xor     al, al
        rep stosb
        mov     dword ptr [PML4], PDPT | PRESENT_WRITABLE
        mov     dword ptr [PDPT], DIRECTORY | PRESENT_WRITABLE
        mov     di, DIRECTORY
        mov     eax, LARGE | PRESENT_WRITABLE
1:      mov     [di], eax
        add     eax, 2 << 20
        add     di, 8
        cmp     di, DIRECTORY + 0x1000
        jne     1b
        mov     eax, PML4
        mov     cr3, eax

        mov     eax, 1 << 5 | 1 << 9 | 1 << 10 | 1 << 18        # PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
        mov     cr4, eax
        mov     ecx, 0xc0000080                 # EFER
        rdmsr
        bts     eax, 8                          # LME
        wrmsr
        lgdt    [descriptor_table]
        mov     eax, 1 | 1 << 1 | 1 << 16 | 1 << 31             # PE, MP, WP, PG
        mov     cr0, eax
        ljmp    CODE_SELECTOR, offset long_mode

        .code64
long_mode:
        mov     esp, STACK_TOP
        mov     eax, 0xd                        # Which state does the CPU have?
        xor     ecx, ecx
        cpuid
        and     eax, 0b11100111                 # Keep x87, SSE, AVX and AVX-512's three parts.
        xor     ecx, ecx
        xor     edx, edx
        xsetbv
        call    pc_main

        .balign 8
descriptors:
        .quad   0
        .quad   1 << 41 | 1 << 43 | 1 << 44 | 1 << 47 | 1 << 53 # Readable, present 64-bit code.
descriptor_table:
        .word   . - descriptors - 1
        .long   descriptors

        .balign 4
rest_of_runner:
        .word   16, 63                          # This packet's size, and the number of sectors.
        .word   0, 0x7e0                        # The destination's offset and segment.
        .quad   1                               # The first sector.

        .org    510
        .word   0xaa55

# Each exception's handler takes 16 bytes, and passes its number on.
        .text
        .globl  exception_handlers
        .balign 16
exception_handlers:
        .rept   32
1:      mov     edi, (1b - exception_handlers) / 16
        jmp     2f
        .balign 16
        .endr
2:      mov     rsi, cr2
        and     rsp, -16
        call    report_exception

        .section .note.GNU-stack, "", @progbits

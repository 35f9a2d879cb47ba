/* A flat image that starts with the boot sector, where the BIOS puts it. */
OUTPUT_FORMAT(binary)
SECTIONS {
    . = 0x7c00;
    .image : { *(.boot) *(.text*) *(.rodata*) *(.data*) }
    ASSERT(SIZEOF(.image) <= 64 * 512, "the boot sector loads only 64 sectors")
    . = 0x100000;
    .bss (NOLOAD) : { bss_start = .; *(.bss*) bss_end = .; }
    /DISCARD/ : { *(*) }
}

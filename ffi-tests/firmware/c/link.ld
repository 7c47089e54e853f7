INCLUDE memory.x
ENTRY(reset)

SECTIONS {
    .text : { LONG(ORIGIN(RAM) + LENGTH(RAM)) KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(4) { *(.bss .bss.*) . = ALIGN(4); bss_end = .; } > RAM
    data_source = LOADADDR(.data);
    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

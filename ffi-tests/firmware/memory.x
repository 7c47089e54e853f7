/* What QEMU's micro:bit and MPS2 boards both have. */
MEMORY {
    FLASH : ORIGIN = 0, LENGTH = 256K
    RAM : ORIGIN = 0x20000000, LENGTH = 16K
}

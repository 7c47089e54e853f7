/* Starts an RV32 program in QEMU's user mode, which takes Linux's system calls. */

#include "board.h"

enum { WRITE = 64, EXIT = 93 };

static void call(int number, int first, const void *second, size_t third) {
    register int a7 __asm__("a7") = number, a0 __asm__("a0") = first;
    register const void *a1 __asm__("a1") = second;
    register size_t a2 __asm__("a2") = third;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

void print(const char *text) {
    for (; *text; text++) call(WRITE, 1, text, 1);
}

void finish(int status) {
    call(EXIT, status, NULL, 0);
}

void _start(void) {
    finish(main());
}

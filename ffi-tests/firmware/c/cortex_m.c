/* Starts a Cortex-M under QEMU, which prints for it by semihosting. */

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)

enum { PRINT = 0x04, EXIT = 0x18, SUCCESS = 0x20026, FAILURE = 0x20023 };

extern uint32_t data_source[], data_start[], data_end[], bss_end[];

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) {
    semihost(PRINT, text);
}

void finish(int status) {
    semihost(EXIT, (const void *)(status == 0 ? SUCCESS : FAILURE));
}

uint32_t stack_of(void (*work)(void)) {
    const uint32_t paint = 0x5a17c0de;
    volatile uint32_t *top, *word;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (word = bss_end; word < top; word++) *word = paint;
    work();
    for (word = bss_end; *word == paint; word++) continue;
    return 4 * (top - word);
}

uint32_t ticks_of(void (*work)(void)) {
    SYSTICK_RELOAD = 0xffffff;
    SYSTICK_CONTROL = 5; /* On, at the processor's clock. */
    const uint32_t start = SYSTICK_VALUE;
    work();
    return (start - SYSTICK_VALUE) & 0xffffff;
}

static void fault(void) {
    fail("the processor faulted");
}

void reset(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xf << 20;
    __asm__ volatile("dsb; isb");
#endif
    for (volatile uint32_t *word = data_start; word < bss_end; word++) {
        *word = word < data_end ? data_source[word - data_start] : 0;
    }
    finish(main());
}

__attribute__((section(".vectors"), used))
static void (*const vectors[])(void) = {reset, fault, fault};

/* What a program needs of a microcontroller under QEMU. */

#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

int main(void);

/* Each processor's own file has these. A status of 0 is success. */
void print(const char *text);
void finish(int status);

/* Prints a line of `name` and the hexadecimal bytes. */
void report(const char *name, const void *bytes, size_t size);

/* Ends the program as a failure, unless `condition` holds. */
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))
void fail(const char *what);

/* The most bytes of stack that `work` uses, on a Cortex-M. */
uint32_t stack_of(void (*work)(void));

/* The ticks of SysTick that `work` takes, on a Cortex-M. */
uint32_t ticks_of(void (*work)(void));

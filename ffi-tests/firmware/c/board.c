#include "board.h"

void report(const char *name, const void *bytes, size_t size) {
    print(name);
    print(" ");
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        const char digits[] = {"0123456789abcdef"[*byte / 16], "0123456789abcdef"[*byte % 16], 0};
        print(digits);
    }
    print("\n");
}

void fail(const char *what) {
    report(what, NULL, 0);
    finish(1);
}

// digest [--flush-to-zero] MODEL...: prints the instruction set, and then a line for each digest.
#include <arbolet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../c/flush_to_zero.h"
#include "digest.h"

static const char *subject = "random";

void report(const char *what, const char *type, uint64_t digest) {
    printf("%s %s %s %llx\n", subject, what, type, (unsigned long long)digest);
}

static void check(const char *error) {
    if (!error) return;
    fprintf(stderr, "%s: %s\n", subject, error);
    exit(1);
}

int main(int argc, char **argv) {
    static char bytes[1 << 23];
    bool flushes = argc > 1 && strcmp(argv[1], "--flush-to-zero") == 0;
    if (flushes) flush_to_zero();
    puts(arbolet_instruction_set());
    check(digest_random());
    for (int i = 1 + flushes; i < argc; i++) {
        FILE *file = fopen(subject = argv[i], "rb");
        check(file ? digest_model(bytes, fread(bytes, 1, sizeof bytes, file), flushes)
                   : "no such file");
        fclose(file);
    }
}

// Digests of predictions and random streams. They need no C library, so WebAssembly runs them too.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// These return NULL, or else what went wrong.
const char *digest_model(const void *bytes, size_t len, bool leaves_only);
const char *digest_random(void);

// The host prints each digest.
void report(const char *what, const char *type, uint64_t digest);

// What the runner needs of the machine under it.

#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096, ARENA_BYTES = 64 << 20 };

enum access { NO_ACCESS, READ, WRITE, EXECUTE };

// Sets the access to whole pages of the arena.
void protect(uint8_t *pages, size_t bytes, enum access access);

// Appends to the replies. What was sent outlives a fault.
void send(const void *data, size_t bytes);

// Runs every trial of a batch. The arena starts out inaccessible.
void run_batch(const uint64_t *batch, uint8_t *arena);

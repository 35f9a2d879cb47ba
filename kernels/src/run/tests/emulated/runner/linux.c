// The runner as a Linux process: the batch is standard input, the replies standard output.

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "platform.h"

static void require(int has_succeeded, const char *what) {
    if (has_succeeded) return;
    perror(what);
    exit(1);
}

void protect(uint8_t *pages, size_t bytes, enum access access) {
    static const int flags[] = {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_EXEC};
    if (access == EXECUTE) __builtin___clear_cache((char *)pages, (char *)pages + bytes);
    // Unlike Linux, qemu refuses an empty range.
    require(bytes == 0 || mprotect(pages, bytes, flags[access]) == 0, "mprotect");
}

void send(const void *data, size_t bytes) {
    require(fwrite(data, 1, bytes, stdout) == bytes && fflush(stdout) == 0, "write");
}

int main(void) {
    struct stat file;
    require(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0, "setrlimit");
    require(fstat(0, &file) == 0, "fstat");
    void *batch = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, 0, 0);
    void *arena = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(batch != MAP_FAILED && arena != MAP_FAILED, "mmap");
    run_batch(batch, arena);
}

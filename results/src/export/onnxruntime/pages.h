// Memory for packed weights, and giving back that of the originals.

#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A run streams through all weights, which is faster on huge pages. Most are smaller than one, so
// they are cut from a common mapping. Each piece is unmapped by itself.
enum { RESERVE_BYTES = 256 << 20 };

static struct {
    pthread_mutex_t lock;
    char *start;
    size_t bytes;
} reserve = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t whole_pages(size_t bytes) {
    size_t page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

static void free_pages(void *start, size_t bytes) {
    if (start && bytes) munmap(start, whole_pages(bytes));
}

static void renew_reserve(size_t bytes) {
    free_pages(reserve.start, reserve.bytes);
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    reserve.start = start == MAP_FAILED ? NULL : start;
    reserve.bytes = reserve.start ? bytes : 0;
    if (reserve.start) madvise(start, bytes, MADV_HUGEPAGE);
}

// Null without memory.
static void *allocate_pages(size_t bytes) {
    bytes = whole_pages(bytes);
    pthread_mutex_lock(&reserve.lock);
    if (reserve.bytes < bytes) renew_reserve(bytes > RESERVE_BYTES ? bytes : RESERVE_BYTES);
    char *start = reserve.start;
    if (start) reserve.start += bytes, reserve.bytes -= bytes;
    pthread_mutex_unlock(&reserve.lock);
    return start;
}

// Nodes and sessions whose packed weights are equal share one copy.
struct shared {
    void *pages;
    size_t bytes, users;
    struct shared *next;
};

static struct shared *all_shared;

// Takes over the pages, and gives their contents. Null without memory.
static struct shared *share_pages(void *pages, size_t bytes) {
    pthread_mutex_lock(&reserve.lock);
    struct shared *it = all_shared;
    while (it && (it->bytes != bytes || memcmp(it->pages, pages, bytes) != 0)) it = it->next;
    if (!it && (it = malloc(sizeof *it))) {
        *it = (struct shared){pages, bytes, 0, all_shared};
        all_shared = it;
    }
    if (it) it->users++;
    pthread_mutex_unlock(&reserve.lock);
    if (!it || it->pages != pages) free_pages(pages, bytes);
    return it;
}

static void stop_sharing(struct shared *it) {
    pthread_mutex_lock(&reserve.lock);
    if (it && --it->users == 0) {
        struct shared **link = &all_shared;
        while (*link != it) link = &(*link)->next;
        *link = it->next;
        free_pages(it->pages, it->bytes);
        free(it);
    }
    pthread_mutex_unlock(&reserve.lock);
}

// The runtime keeps every input of a custom operator. But it maps external data files, and a page
// that is still its file's can be dropped, since the next access reads it again.
static void drop_file_pages(const void *data, size_t bytes) {
    enum { IS_FILE_PAGE = 61, PAGES = 512 };
    uintptr_t page = sysconf(_SC_PAGESIZE), end = ((uintptr_t)data + bytes) / page;
    int map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (map < 0) return;
    for (uintptr_t first = whole_pages((uintptr_t)data) / page; first < end; first += PAGES) {
        uint64_t entries[PAGES], all = UINT64_MAX;
        size_t count = end - first < PAGES ? end - first : PAGES, size = count * sizeof *entries;
        if (pread(map, entries, size, first * sizeof *entries) != (ssize_t)size) break;
        for (size_t at = 0; at < count; at++) all &= entries[at];
        if (all >> IS_FILE_PAGE & 1) madvise((void *)(first * page), count * page, MADV_DONTNEED);
    }
    close(map);
}

// The runner on a bare PC: page tables guard the buffers, and the disk holds batch and replies.

#include "platform.h"

// Memory. The first 4 MiB hold the runner and its stack.
enum { REPLIES = 4 << 20, BATCH = 64 << 20, ARENA = 160 << 20 };
enum { DIRECTORY = 0x3000, LARGE_PAGE = 2 << 20, PRESENT = 1, WRITABLE = 2 };

// The disk, and the ports of its ATA controller.
enum { SECTOR = 512, SIZE_SECTOR = 64, BATCH_SECTOR };
enum { DATA = 0x1f0, COUNT = 0x1f2, ADDRESS = 0x1f3, COMMAND = 0x1f7, STATUS = 0x1f7 };
enum { READ_SECTORS = 0x20, WRITE_SECTORS = 0x30, BUSY = 0x80, MOST_SECTORS = 255 };

// Bochs's own ports.
enum { CONSOLE = 0xe9, POWER = 0x8900 };

extern uint8_t bss_start[], bss_end[], exception_handlers[];

static _Alignas(PAGE) uint64_t arena_pages[ARENA_BYTES / PAGE];
static size_t reply_sector, sent;

// Bochs spends as long on a byte as on a word, so these move words where they can.
void *memset(void *to, int byte, size_t bytes) {
    void *cursor = to;
    size_t words = bytes / 8, rest = bytes % 8;
    uint64_t word = (uint8_t)byte * 0x0101010101010101u;
    __asm__ volatile("rep stosq" : "+D"(cursor), "+c"(words) : "a"(word) : "memory");
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(rest) : "a"(word) : "memory");
    return to;
}

void *memcpy(void *to, const void *from, size_t bytes) {
    void *cursor = to;
    size_t words = bytes / 8, rest = bytes % 8;
    __asm__ volatile("rep movsq" : "+D"(cursor), "+S"(from), "+c"(words) : : "memory");
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(rest) : : "memory");
    return to;
}

static void put(uint16_t port, uint8_t byte) {
    __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port));
}

static void put_text(uint16_t port, const char *text) {
    while (*text) put(port, *text++);
}

static void print_hex(const char *label, uint64_t number, int digits) {
    put_text(CONSOLE, label);
    while (digits--) put(CONSOLE, "0123456789abcdef"[number >> 4 * digits & 15]);
}

static _Noreturn void power_off(void) {
    put_text(POWER, "Shutdown");
    for (;;) __asm__ volatile("hlt");
}

_Noreturn void report_exception(uint64_t number, uint64_t address) {
    enum { INVALID_OPCODE = 6, PAGE_FAULT = 14 };
    print_hex("runner: exception 0x", number, 2);
    if (number == INVALID_OPCODE) put_text(CONSOLE, ", an instruction that this CPU lacks");
    if (number == PAGE_FAULT) print_hex(", a page fault at 0x", address, 16);
    put(CONSOLE, '\n');
    power_off();
}

static void catch_exceptions(void) {
    enum { EXCEPTIONS = 32, CODE_SELECTOR = 8, INTERRUPT_GATE = 0x8e00 };
    static uint16_t gates[EXCEPTIONS][8];
    for (int number = 0; number < EXCEPTIONS; number++) {
        // The runner ends below 64 KiB, so the upper parts of the address stay zero.
        gates[number][0] = (uintptr_t)exception_handlers + 16 * number;
        gates[number][1] = CODE_SELECTOR;
        gates[number][2] = INTERRUPT_GATE;
    }
    struct __attribute__((packed)) {
        uint16_t limit;
        void *base;
    } table = {sizeof gates - 1, gates};
    __asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

static void flush_translations(void) {
    __asm__ volatile("mov %%cr3, %%rax; mov %%rax, %%cr3" : : : "rax", "memory");
}

// Replaces the arena's large pages with small ones, none of them present.
static void split_arena(void) {
    volatile uint64_t *directory = (uint64_t *)DIRECTORY;
    for (size_t at = 0; at < ARENA_BYTES; at += LARGE_PAGE)
        directory[(ARENA + at) / LARGE_PAGE] = (uintptr_t)&arena_pages[at / PAGE] | PRESENT | WRITABLE;
    flush_translations();
}

void protect(uint8_t *pages, size_t bytes, enum access access) {
    static const uint64_t flags[] = {0, PRESENT, PRESENT | WRITABLE, PRESENT};
    for (uintptr_t page = (uintptr_t)pages; page < (uintptr_t)pages + bytes; page += PAGE)
        arena_pages[(page - ARENA) / PAGE] = page | flags[access];
    flush_translations();
}

static void await_disk(void) {
    uint8_t status;
    do __asm__ volatile("inb %1, %0" : "=a"(status) : "d"((uint16_t)STATUS));
    while (status & BUSY);
}

static void command_disk(uint8_t command, uint32_t sector, uint8_t count) {
    uint32_t on_first_drive = 0xe0000000 | sector;
    for (int byte = 0; byte < 4; byte++) put(ADDRESS + byte, on_first_drive >> 8 * byte);
    put(COUNT, count);
    put(COMMAND, command);
}

static size_t sectors(size_t bytes) { return (bytes + SECTOR - 1) / SECTOR; }

static void transfer(uint8_t command, uintptr_t memory, size_t sector, size_t count) {
    for (size_t done = 0; done < count; done++) {
        size_t left = count - done, words = SECTOR / 4;
        if (done % MOST_SECTORS == 0)
            command_disk(command, sector + done, left < MOST_SECTORS ? left : MOST_SECTORS);
        await_disk();
        if (command == READ_SECTORS)
            __asm__ volatile("rep insl" : "+D"(memory), "+c"(words) : "d"(DATA) : "memory");
        else
            __asm__ volatile("rep outsl" : "+S"(memory), "+c"(words) : "d"(DATA) : "memory");
        await_disk();
    }
}

void send(const void *data, size_t bytes) {
    size_t first = sent / SECTOR;
    uint8_t *end = (uint8_t *)REPLIES + sent;
    memcpy(end, data, bytes);
    memset(end + bytes, 0, SECTOR);
    sent += bytes;
    transfer(WRITE_SECTORS, REPLIES + first * SECTOR, reply_sector + first, sectors(sent) - first);
}

_Noreturn void pc_main(void) {
    memset(bss_start, 0, bss_end - bss_start);
    catch_exceptions();
    split_arena();
    const uint64_t *batch = (uint64_t *)BATCH;
    transfer(READ_SECTORS, BATCH, SIZE_SECTOR, 1);
    reply_sector = BATCH_SECTOR + sectors(*batch);
    transfer(READ_SECTORS, BATCH, BATCH_SECTOR, reply_sector - BATCH_SECTOR);
    run_batch(batch, (uint8_t *)ARENA);
    power_off();
}

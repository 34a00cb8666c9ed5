/* Preloaded, this makes every allocation fail once the process has made WRITES positioned writes. */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static atomic_int writes;
static atomic_bool is_starved;

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t at) {
    const char *most = getenv("WRITES");
    is_starved = most && ++writes >= atoi(most);
    return syscall(SYS_pwrite64, file, bytes, size, at);
}

void *malloc(size_t size) { return is_starved ? NULL : __libc_malloc(size); }

void *calloc(size_t count, size_t size) { return is_starved ? NULL : __libc_calloc(count, size); }

void *realloc(void *block, size_t size) { return is_starved ? NULL : __libc_realloc(block, size); }

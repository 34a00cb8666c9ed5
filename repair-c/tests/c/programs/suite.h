/* What the parts of the suite share. */
#ifndef SUITE_H
#define SUITE_H

#define _POSIX_C_SOURCE 200809L

#include <repair.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == REPAIR_OK)
/* The call fails in this way, with these words in its message. */
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(repair_last_error(), words) != NULL)
#define EQUAL(left, right) EXPECT(strcmp(left, right) == 0)

/* It does not know the system call that finds writes in large states, and it reports each fault. */
bool is_under_valgrind(void);
void expect(bool holds, const char *text, const char *file, int line);
repair_spec *compile(const char *text);
void write_file(const char *path, const void *bytes, size_t size);
size_t read_file(const char *path, void *bytes, size_t room);

void test_arenas(void);
void test_bad_arguments(void);
void test_found_writes(void);
void test_heaps(void);
void test_images(const char *example);
void test_requests(void);

#endif

/* Runs the whole suite in the current folder. The argument is the path of examples/filesystem. */
#include "suite.h"

void expect(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        printf("%s:%d: not so: %s\nThe last error: %s\n", file, line, text, repair_last_error());
        exit(EXIT_FAILURE);
    }
}

bool is_under_valgrind(void)
{
    return getenv("LD_PRELOAD") != NULL && strstr(getenv("LD_PRELOAD"), "valgrind") != NULL;
}

repair_spec *compile(const char *text)
{
    repair_spec *spec;
    OK(repair_spec_compile("test.dsl", text, &spec));
    return spec;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    EXPECT(file != NULL && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

size_t read_file(const char *path, void *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL)
        return 0;
    size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2 && strchr(repair_version(), '.') != NULL);
    EQUAL(repair_last_error(), "");
    /* First, while no handler is installed. */
    if (!is_under_valgrind())
        test_requests();
    test_bad_arguments();
    test_images(argv[1]);
    test_arenas();
    test_heaps();
    test_found_writes();
    puts("passed");
    return EXIT_SUCCESS;
}

/* Buffers and files, mostly with the classic example. */
#include "suite.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

static repair_spec *classic;
static unsigned char broken[88];

static bool is_broken(const char *path)
{
    unsigned char bytes[2 * sizeof broken];
    return read_file(path, bytes, sizeof bytes) == sizeof broken && memcmp(bytes, broken, sizeof broken) == 0;
}

static void *a_check_describes_violations(void *unused)
{
    repair_report *report;
    OK(repair_buffer_check(classic, broken, sizeof broken, &report));
    EXPECT(!report->clean && report->total == 3 && report->violation_count == 3);
    const repair_violation *first = &report->violations[0];
    EQUAL(first->constraint, "one_predecessor");
    EQUAL(first->message, "block 1 is in more than one chain");
    EQUAL(first->field, "Block.next");
    EXPECT(first->severity == REPAIR_ERROR && first->start == 56 && first->end == 60);
    repair_report_free(report);
    return unused;
}

static void what_was_not_checked_is_a_note(void)
{
    repair_spec *box;
    repair_report *report;
    OK(repair_spec_compile("box", "constraint c: image_size() > 1; unchecked \"the lid\"; part \"it\": 1 at 0 size 8;", &box));
    OK(repair_buffer_check(box, broken, sizeof broken, &report));
    EXPECT(report->clean && report->violation_count == 2 && report->violations[1].severity == REPAIR_NOTE);
    EQUAL(report->violations[0].message, "the lid");
    EQUAL(report->violations[1].constraint, "unchecked");
    EQUAL(report->violations[1].message, "it: its format is not one that a built-in spec knows");
    repair_report_free(report);
    repair_spec_free(box);
}

static void *an_error_is_its_own_threads(void *unused)
{
    EQUAL(repair_last_error(), "");
    FAILS(repair_begin(NULL), REPAIR_BAD_ARGUMENT, "`state` is NULL");
    return a_check_describes_violations(unused);
}

static void threads_share_a_spec(void)
{
    pthread_t threads[4];
    FAILS(repair_file_undo(NULL, NULL), REPAIR_BAD_ARGUMENT, "`path` is NULL");
    for (int index = 0; index < 4; index++)
        EXPECT(pthread_create(&threads[index], NULL, an_error_is_its_own_threads, NULL) == 0);
    for (int index = 0; index < 4; index++)
        EXPECT(pthread_join(threads[index], NULL) == 0);
    EQUAL(repair_last_error(), "`path` is NULL");
}

static void a_buffer_is_fixed_only_with_consent(void)
{
    unsigned char bytes[sizeof broken];
    memcpy(bytes, broken, sizeof bytes);
    repair_plan *plan;
    FAILS(repair_buffer_fix(classic, bytes, sizeof bytes, 0, &plan), REPAIR_WOULD_LOSE, "would discard data");
    EXPECT(memcmp(bytes, broken, sizeof bytes) == 0);
    EXPECT(plan->consistent && plan->grade == REPAIR_DISCARD && plan->before.total == 3 && plan->journal == NULL);
    EXPECT(plan->change_count == 3 && plan->effect_count == 1 && plan->effects[0].grade == REPAIR_DISCARD);
    EQUAL(plan->changes[0].action, "set Block.next from 1 to -1");
    EQUAL(plan->effects[0].fate, "loses (2, 1)");
    repair_plan_free(plan);

    OK(repair_buffer_fix(classic, bytes, sizeof bytes, REPAIR_ALLOW_LOSS, NULL));
    OK(repair_buffer_plan(classic, bytes, sizeof bytes, &plan));
    EXPECT(plan->before.clean && plan->total == 0 && plan->bytes == 0);
    repair_plan_free(plan);
}

static void what_cannot_be_repaired_is_named_in_safe_words(void)
{
    repair_spec *spec = compile("root B: bytes[3] @ 0; constraint plain \"it is {B}\": B == \"abc\" else refuse;");
    char bytes[3] = {'\033', '\0', 'x'};
    repair_plan *plan;
    FAILS(repair_buffer_fix(spec, bytes, 3, REPAIR_ALLOW_LOSS, &plan), REPAIR_NOT_REPAIRABLE, "no repair");
    repair_spec_free(spec);
    EXPECT(!plan->consistent && !plan->remaining.clean);
    EQUAL(plan->remaining.violations[0].message, "it is \\x1b\\x00x");
    repair_plan_free(plan);
}

static uint64_t weighted_sum(void *context, const repair_argument *arguments)
{
    uint64_t sum = *(const uint64_t *)context;
    for (uint64_t at = 0; at < arguments[0].number; at++)
        sum += arguments[0].bytes[at] * arguments[1].number;
    EXPECT(arguments[1].bytes == NULL);
    return sum;
}

static void a_spec_calls_the_host(void)
{
    repair_spec *spec = compile("extern fn total(data: bytes, weight): int;"
                                "root D: bytes[3] @ 0; root S: u8 @ 3; external S = total(D, 2);");
    unsigned char bytes[] = {1, 2, 3, 0};
    uint64_t start = 100;
    FAILS(repair_buffer_fix(spec, bytes, 4, 0, NULL), REPAIR_BAD_SPEC, "total");
    FAILS(repair_spec_define(spec, "totl", 2, weighted_sum, &start), REPAIR_BAD_SPEC, "no function \"totl\"");
    FAILS(repair_spec_define(spec, "total", 3, weighted_sum, &start), REPAIR_BAD_SPEC, "is 2, not 3");
    FAILS(repair_spec_define(spec, "total", 2, NULL, NULL), REPAIR_BAD_ARGUMENT, "`function` is NULL");
    OK(repair_spec_define(spec, "total", 2, weighted_sum, &start));
    OK(repair_buffer_fix(spec, bytes, 4, 0, NULL));
    EXPECT(bytes[3] == 112);
    repair_spec_free(spec);
}

static void a_file_is_fixed_under_a_journal(void)
{
    repair_plan *plan;
    repair_report *report;
    write_file("disk.img", broken, sizeof broken);
    OK(repair_file_plan(classic, "disk.img", &plan));
    EXPECT(plan->total == 3);
    repair_plan_free(plan);
    FAILS(repair_file_fix(classic, "disk.img", NULL, 0, NULL), REPAIR_WOULD_LOSE, "discard");
    OK(repair_file_copy(classic, "disk.img", "copy.img", REPAIR_ALLOW_LOSS, NULL));
    FAILS(repair_file_copy(classic, "disk.img", "copy.img", REPAIR_ALLOW_LOSS, NULL), REPAIR_IO, "already exists");
    EXPECT(is_broken("disk.img") && !is_broken("copy.img"));

    const char *journals[] = {NULL, "mine"};
    for (int index = 0; index < 2; index++) {
        OK(repair_file_fix(classic, "disk.img", journals[index], REPAIR_ALLOW_LOSS, &plan));
        EXPECT(strstr(plan->journal, index == 0 ? "/disk.img.1.undo" : "mine") && access(plan->journal, F_OK) == 0);
        repair_plan_free(plan);
        OK(repair_file_check(classic, "disk.img", &report));
        EXPECT(report->clean && report->violation_count == 0);
        repair_report_free(report);
        OK(repair_file_undo("disk.img", journals[index]));
        EXPECT(is_broken("disk.img"));
    }
    FAILS(repair_file_undo("disk.img", NULL), REPAIR_IO, "no fix to undo");
    FAILS(repair_file_check(classic, "missing.img", &report), REPAIR_IO, "no such file");

    int holder = open("disk.img", O_RDONLY);
    EXPECT(flock(holder, LOCK_EX) == 0);
    FAILS(repair_file_check(classic, "disk.img", &report), REPAIR_IN_USE, "locked");
    close(holder);
}

static void formats_are_detected(void)
{
    static unsigned char volume[64 << 10];
    repair_spec *spec;
    repair_report *report;
    EXPECT(system("PATH=$PATH:/usr/sbin:/sbin mkfs.fat -C card.img 64 >/dev/null") == 0);
    OK(repair_file_check(NULL, "card.img", &report));
    EXPECT(report->clean);
    repair_report_free(report);
    OK(repair_spec_detect(volume, read_file("card.img", volume, sizeof volume), &spec));
    FAILS(repair_buffer_check(spec, broken, sizeof broken, &report), REPAIR_BAD_FORMAT, "not a FAT image");
    repair_spec_free(spec);
    FAILS(repair_spec_detect(broken, sizeof broken, &spec), REPAIR_BAD_FORMAT, "not one that a built-in spec knows");
}

void test_images(const char *example)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/filesystem.dsl", example);
    OK(repair_spec_load(path, &classic));
    snprintf(path, sizeof path, "%s/broken.img", example);
    EXPECT(read_file(path, broken, sizeof broken) == sizeof broken);

    a_check_describes_violations(NULL);
    what_was_not_checked_is_a_note();
    threads_share_a_spec();
    a_buffer_is_fixed_only_with_consent();
    what_cannot_be_repaired_is_named_in_safe_words();
    a_spec_calls_the_host();
    a_file_is_fixed_under_a_journal();
    formats_are_detected();
    repair_spec_free(classic);
}

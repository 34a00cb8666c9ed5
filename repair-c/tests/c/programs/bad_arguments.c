/* Every way to call wrongly that the library can notice. */
#include "suite.h"

#define REFUSED(call, words) FAILS(call, REPAIR_BAD_ARGUMENT, words)
#define NEEDS(call, name) REFUSED(call, "`" name "` is NULL")

static unsigned char byte = 1;

static void of_specs(void)
{
    repair_spec *spec = (repair_spec *)&byte;
    NEEDS(repair_spec_compile(NULL, "", &spec), "name");
    EXPECT(spec == NULL);
    NEEDS(repair_spec_compile("a", NULL, &spec), "text");
    NEEDS(repair_spec_compile("a", "", NULL), "spec");
    REFUSED(repair_spec_compile("a", "\xFF", &spec), "`text` is not UTF-8");
    FAILS(repair_spec_compile("typo.dsl", "root A: u9 @ 0;", &spec), REPAIR_BAD_SPEC, "typo.dsl:1:9");
    NEEDS(repair_spec_load(NULL, &spec), "name");
    FAILS(repair_spec_load("missing.dsl", &spec), REPAIR_BAD_SPEC, "no such file");
    NEEDS(repair_spec_detect(NULL, 1, &spec), "bytes");
    NEEDS(repair_spec_define(NULL, "f", 0, NULL, NULL), "spec");
    repair_spec_free(NULL);
    repair_report_free(NULL);
    repair_plan_free(NULL);
    repair_state_free(NULL);
}

static void of_images(const repair_spec *spec)
{
    repair_report *report;
    repair_plan *plan;
    NEEDS(repair_buffer_check(NULL, &byte, 1, &report), "spec");
    NEEDS(repair_buffer_check(spec, NULL, 1, &report), "bytes");
    NEEDS(repair_buffer_check(spec, &byte, 1, NULL), "report");
    REFUSED(repair_buffer_check(spec, &byte, SIZE_MAX, &report), "`bytes` cannot have a length");
    FAILS(repair_buffer_check(spec, NULL, 0, &report), REPAIR_BAD_FORMAT, "it is empty");
    NEEDS(repair_buffer_plan(spec, &byte, 1, NULL), "plan");
    NEEDS(repair_buffer_fix(spec, NULL, 1, 0, &plan), "bytes");
    REFUSED(repair_buffer_fix(spec, &byte, 1, 0x81, &plan), "the flags 0x80");
    NEEDS(repair_file_check(spec, NULL, &report), "path");
    NEEDS(repair_file_plan(spec, "a", NULL), "plan");
    NEEDS(repair_file_fix(spec, NULL, NULL, 0, &plan), "path");
    NEEDS(repair_file_copy(spec, "a", NULL, 0, &plan), "copy");
    FAILS(repair_file_check(spec, ".", &report), REPAIR_IO, "it is a folder");
    EXPECT(report == NULL && plan == NULL);
}

static void *no_memory(void *context, const char *type, size_t size)
{
    (void)type, (void)size;
    return context;
}

static void of_setups(const repair_spec *spec)
{
    const repair_field nameless = {0};
    const struct {
        repair_setup setup;
        const char *words;
    } cases[] = {
        {{.policies.on_commit = 5}, "`on_commit` is 5, which is no policy"},
        {{.policies.on_schedule = REPAIR_SKIP}, "`on_schedule` cannot be"},
        {{.policies.flags = REPAIR_SHARED}, "the flags 0x2"},
        {{.type_count = 1}, "`types` is NULL"},
        {{.root = &(repair_type){0}}, "`repair_type.name` is NULL"},
        {{.root = &(repair_type){"A", 1, NULL, 1}}, "`repair_type.fields` is NULL"},
        {{.root = &(repair_type){"A", 1, &nameless, 1}}, "`repair_field.name` is NULL"},
        {{.allocate = no_memory}, "both `allocate` and `release`"},
    };
    repair_state *state;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++)
        REFUSED(repair_state_new(spec, &byte, 1, &cases[index].setup, &state), cases[index].words);
    NEEDS(repair_state_new(NULL, &byte, 1, NULL, &state), "spec");
    NEEDS(repair_state_new(spec, NULL, 1, NULL, &state), "arena");
    NEEDS(repair_state_new(spec, &byte, 1, NULL, NULL), "state");
    NEEDS(repair_state_open(spec, NULL, 0, NULL, &state), "path");
    REFUSED(repair_state_open(spec, "a", REPAIR_ALLOW_LOSS, NULL, &state), "the flags 0x1");
    FAILS(repair_state_open(spec, "missing", 0, NULL, &state), REPAIR_IO, "");
    EXPECT(state == NULL);
}

static void of_states(const repair_spec *spec)
{
    NEEDS(repair_begin(NULL), "state");
    NEEDS(repair_commit(NULL), "state");
    NEEDS(repair_rollback(NULL), "state");
    NEEDS(repair_check(NULL), "state");
    NEEDS(repair_recover(NULL), "state");
    NEEDS(repair_check_if_due(NULL), "state");
    NEEDS(repair_read_in(NULL), "state");
    NEEDS(repair_before_writing(NULL), "state");
    EXPECT(repair_last_verdict(NULL) == NULL && repair_arena(NULL, NULL) == NULL);

    repair_state *state;
    void *pointer;
    OK(repair_state_new(spec, &byte, 1, NULL, &state));
    EXPECT(repair_last_verdict(state)->scope == REPAIR_UNCHECKED && !repair_last_verdict(state)->report.clean);
    NEEDS(repair_state_maps(state, NULL), "path");
    NEEDS(repair_set_policies(state, NULL), "policies");
    NEEDS(repair_get_statistics(state, NULL), "statistics");
    NEEDS(repair_register(state, NULL, &pointer, 1), "type");
    NEEDS(repair_register(state, "", NULL, 1), "pointer");
    NEEDS(repair_allocate(state, "", 1, NULL), "pointer");
    REFUSED(repair_allocate(state, "Node", 1, &pointer), "no heap of \"Node\"");
    REFUSED(repair_fix(state, 2), "the flags");
    REFUSED(repair_track(state, &byte, 1), "no transaction is open");
    REFUSED(repair_commit(state), "no transaction is open");
    REFUSED(repair_rollback(state), "no transaction is open");

    OK(repair_begin(state));
    REFUSED(repair_begin(state), "a transaction is open");
    REFUSED(repair_fix(state, 0), "a transaction is open");
    REFUSED(repair_resize(state, 2), "cannot be resized");
    OK(repair_commit(state));

    /* Whoever ignores the failure of a tracked write learns of it at the commit. */
    OK(repair_begin(state));
    REPAIR_SET(state, byte, 2);
    REFUSED(repair_track(state, NULL, 1), "not part of the state");
    REFUSED(repair_track(state, &byte, SIZE_MAX), "not part of the state");
    REFUSED(repair_commit(state), "a write could not be tracked");
    EXPECT(byte == 1);
    repair_state_free(state);
}

void test_bad_arguments(void)
{
    repair_spec *spec = compile("root A: u8 @ 0; constraint positive: A > 0;");
    of_specs();
    of_images(spec);
    of_setups(spec);
    of_states(spec);
    repair_spec_free(spec);
}

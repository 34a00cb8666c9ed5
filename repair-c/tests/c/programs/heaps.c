/* A list of real pointers, which must have a node. Under valgrind, following a bad one would show. */
#include "suite.h"

struct node {
    struct node *next;
    uint64_t value;
};

static repair_spec *spec;
static repair_state *state;
static struct node *first;

static void open_list(const repair_setup *setup)
{
    first = NULL;
    OK(repair_state_new(spec, &first, sizeof first, setup, &state));
}

static struct node *push(uint64_t value)
{
    struct node *node = malloc(sizeof *node);
    if (node == NULL)
        abort();
    OK(repair_begin(state));
    OK(repair_register(state, "Node", node, sizeof *node));
    *node = (struct node){first, value};
    REPAIR_SET(state, first, node);
    OK(repair_commit(state));
    return node;
}

static void close_list(void)
{
    repair_state_free(state);
    while (first != NULL) {
        struct node *next = first->next;
        free(first);
        first = next;
    }
}

static void bad_pointers_are_violations(void)
{
    open_list(NULL);
    struct node *last = push(1), *gone = push(2), unknown = {0};
    OK(repair_begin(state));
    REPAIR_SET(state, first, last);
    OK(repair_unregister(state, gone));
    OK(repair_commit(state));
    void *plain;
    OK(repair_allocate(state, "", sizeof(struct node), &plain));
    uintptr_t dangling = (uintptr_t)gone;
    free(gone);

    const uintptr_t bad[] = {dangling, (uintptr_t)last + 1, (uintptr_t)plain, (uintptr_t)&unknown, 8, UINTPTR_MAX};
    for (size_t index = 0; index < sizeof bad / sizeof *bad; index++) {
        OK(repair_begin(state));
        REPAIR_SET(state, last->next, (struct node *)bad[index]);
        FAILS(repair_commit(state), REPAIR_VIOLATED, "nodes.next:pointer");
        EXPECT(last->next == NULL);
        last->next = (struct node *)bad[index];
        FAILS(repair_fix(state, 0), REPAIR_WOULD_LOSE, "data may lie where the pointer once led");
        OK(repair_fix(state, REPAIR_ALLOW_LOSS));
        EXPECT(last->next == NULL && first == last);
    }
    FAILS(repair_register(state, "Node", last, sizeof *last), REPAIR_BAD_ARGUMENT, "cannot be an allocation");
    FAILS(repair_register(state, "Node", &unknown, 8), REPAIR_BAD_ARGUMENT, "cannot be an allocation");
    FAILS(repair_unregister(state, &unknown), REPAIR_BAD_ARGUMENT, "not the address of a live allocation");
    OK(repair_release(state, plain));
    close_list();
}

static void a_rollback_restores_allocations(void)
{
    open_list(NULL);
    push(1);
    struct node *kept = push(2);
    OK(repair_begin(state));
    OK(repair_unregister(state, kept));
    FAILS(repair_commit(state), REPAIR_VIOLATED, "pointer");

    void *stray;
    OK(repair_begin(state));
    OK(repair_allocate(state, "Node", sizeof(struct node), &stray));
    FAILS(repair_commit(state), REPAIR_VIOLATED, "listed");
    OK(repair_check(state));
    EXPECT(repair_last_verdict(state)->report.clean && first == kept);
    close_list();
}

static void a_loss_needs_consent(void)
{
    open_list(NULL);
    struct node *node = push(1);
    node->value = 1000;
    FAILS(repair_fix(state, 0), REPAIR_WOULD_LOSE, "would discard data");
    const repair_verdict *verdict = repair_last_verdict(state);
    EXPECT(!verdict->repaired && verdict->plan->grade == REPAIR_DISCARD && node->value == 1000);
    OK(repair_fix(state, REPAIR_ALLOW_LOSS));
    EXPECT(node->value == 0);
    close_list();
}

struct supply {
    int left, live;
};

static void *allocate(void *context, const char *type, size_t size)
{
    struct supply *supply = context;
    EXPECT(strcmp(type, "Node") == 0 && size == sizeof(struct node));
    if (supply->left == 0)
        return NULL;
    supply->left--, supply->live++;
    return malloc(size);
}

static void release(void *context, void *pointer, size_t size)
{
    EXPECT(size == sizeof(struct node));
    ((struct supply *)context)->live--;
    free(pointer);
}

static void a_repair_allocates(void)
{
    open_list(NULL);
    OK(repair_read_in(state));
    EXPECT(first != NULL && first->next == NULL);
    close_list();

    struct supply supply = {0};
    void *pointer;
    open_list(&(repair_setup){.allocate = allocate, .release = release, .context = &supply});
    FAILS(repair_allocate(state, "Node", sizeof(struct node), &pointer), REPAIR_NO_MEMORY, "out of memory");
    FAILS(repair_fix(state, 0), REPAIR_NOT_REPAIRABLE, "no repair was found");
    supply.left = 100;
    OK(repair_fix(state, 0));
    EXPECT(first != NULL && supply.live == 1);
    close_list();
}

void test_heaps(void)
{
    spec = compile("struct Node { next: ptr(Node), value: u64le } struct List { first: ptr(Node) }"
                   "root L: List @ 0; heap nodes: Node; set list: Node;"
                   "rule for n in nodes, address(n) == L.first => n in list;"
                   "rule for n in list, holds((Node @ n.next) in nodes) => (Node @ n.next) in list;"
                   "constraint listed: for n in nodes => n in list;"
                   "constraint small: for n in nodes => n.value < 100 discard \"clear it\" { n.value = 0; };"
                   "constraint started: L.first != 0 mend \"start it\" { let n = take nodes; L.first = address(n); };");
    bad_pointers_are_violations();
    a_rollback_restores_allocations();
    a_loss_needs_consent();
    a_repair_allocates();
    repair_spec_free(spec);
}

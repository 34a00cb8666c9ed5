/* An air-traffic worker that keeps its table in shared memory, so as to survive a restart.
 * It knows nothing of `repair`, and it has a bug.
 *
 *     flights /SEGMENT REQUESTS
 *
 * It shows the board, then carries out the lines of REQUESTS that it has not yet seen. */
#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { AIRPORTS = 16, FLIGHTS = 32, LEGS = 128 };
#define NONE UINT32_MAX
#define MAGIC "FLT1"

struct airport {
    char code[4]; /* empty if the slot is free */
    uint32_t inbound;
};

struct leg {
    uint32_t to; /* an airport; NONE if the leg is free */
    uint32_t next;
};

struct flight {
    char callsign[8]; /* empty if the slot is free */
    uint32_t origin;
    uint32_t destination;
    uint32_t route; /* the first leg */
    uint32_t level;
};

struct table {
    char magic[4];
    uint32_t requests_seen;
    struct airport airports[AIRPORTS];
    struct flight flights[FLIGHTS];
    struct leg legs[LEGS];
};

static struct table *table;

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "flights: %s\n", why);
    exit(EXIT_FAILURE);
}

static void open_table(const char *name)
{
    int segment = shm_open(name, O_RDWR | O_CREAT, 0600);
    if (segment < 0 || ftruncate(segment, sizeof *table) != 0)
        fail("cannot open the segment");
    table = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, segment, 0);
    if (table == MAP_FAILED)
        fail("cannot map the segment");
    close(segment);
    if (table->magic[0] == '\0') {
        for (int leg = 0; leg < LEGS; leg++)
            table->legs[leg] = (struct leg){NONE, NONE};
        memcpy(table->magic, MAGIC, sizeof table->magic);
    }
}

/* The next word of the request, which must be there and be shorter than `size`. */
static const char *word(size_t size)
{
    const char *text = strtok(NULL, " \n");
    if (text == NULL || strlen(text) >= size)
        fail("a request is malformed");
    return text;
}

static uint32_t find_airport(const char *code)
{
    for (uint32_t airport = 0; airport < AIRPORTS; airport++)
        if (strcmp(table->airports[airport].code, code) == 0)
            return airport;
    return NONE;
}

static uint32_t need_airport(const char *code)
{
    uint32_t airport = find_airport(code);
    if (airport == NONE)
        fail("no such airport");
    return airport;
}

static struct flight *need_flight(const char *callsign)
{
    for (int flight = 0; flight < FLIGHTS; flight++)
        if (strcmp(table->flights[flight].callsign, callsign) == 0)
            return &table->flights[flight];
    fail("no such flight");
}

static uint32_t new_leg(uint32_t to)
{
    for (uint32_t leg = 0; leg < LEGS; leg++)
        if (table->legs[leg].to == NONE) {
            table->legs[leg].to = to;
            return leg;
        }
    fail("no room for a leg");
}

/* airport CODE */
static void add_airport(void)
{
    struct airport *airport = &table->airports[need_airport("")];
    strcpy(airport->code, word(sizeof airport->code));
}

/* plan CALLSIGN LEVEL ORIGIN [STOP...] DESTINATION */
static void add_flight(void)
{
    struct flight *flight = need_flight("");
    const char *callsign = word(sizeof flight->callsign);
    flight->level = (uint32_t)atoi(word(4));
    flight->origin = need_airport(word(4));
    uint32_t *link = &flight->route;
    for (const char *code = word(4); code != NULL; code = strtok(NULL, " \n")) {
        flight->destination = need_airport(code);
        *link = new_leg(flight->destination);
        link = &table->legs[*link].next;
    }
    table->airports[flight->destination].inbound++;
    strcpy(flight->callsign, callsign);
}

/* divert CALLSIGN DESTINATION */
static void divert(void)
{
    struct flight *flight = need_flight(word(sizeof flight->callsign));
    table->airports[flight->destination].inbound--;
    flight->destination = find_airport(word(4)); /* The bug: this may be NONE. */
    printf("%s diverts to %s\n", flight->callsign, table->airports[flight->destination].code);
    table->airports[flight->destination].inbound++;
    struct leg *last = &table->legs[flight->route];
    while (last->next != NONE)
        last = &table->legs[last->next];
    last->to = flight->destination;
}

/* board */
static void show_board(void)
{
    for (const struct flight *flight = table->flights; flight < table->flights + FLIGHTS; flight++) {
        if (flight->callsign[0] == '\0')
            continue;
        printf("%-7s FL%u %s to %s", flight->callsign, flight->level, table->airports[flight->origin].code,
               table->airports[flight->destination].code);
        for (uint32_t leg = flight->route; table->legs[leg].next != NONE; leg = table->legs[leg].next)
            printf(" via %s", table->airports[table->legs[leg].to].code);
        putchar('\n');
    }
}

static void carry_out(char *request)
{
    const char *verb = strtok(request, " \n");
    if (verb == NULL)
        return;
    if (strcmp(verb, "airport") == 0)
        add_airport();
    else if (strcmp(verb, "plan") == 0)
        add_flight();
    else if (strcmp(verb, "divert") == 0)
        divert();
    else if (strcmp(verb, "board") == 0)
        show_board();
    else
        fail("a request is unknown");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        fail("usage: flights /SEGMENT REQUESTS");
    FILE *requests = fopen(argv[2], "r");
    if (requests == NULL)
        fail("cannot open the requests");
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_table(argv[1]);
    show_board();

    char request[256];
    for (uint32_t number = 0; fgets(request, sizeof request, requests) != NULL; number++)
        if (number == table->requests_seen) {
            table->requests_seen++; /* First, so that a fatal request is not tried again. */
            carry_out(request);
        }
    fclose(requests);
    return EXIT_SUCCESS;
}

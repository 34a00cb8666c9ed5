/* The way out of a request that has died. Rust cannot call sigsetjmp, which returns twice. */
#define _POSIX_C_SOURCE 200809L

#include <setjmp.h>
#include <stdbool.h>

/* Calls `work` with the place that repair_escape leads back to. Gives false if it did not return. */
bool repair_attempt(void (*work)(void *context, void *place), void *context)
{
    sigjmp_buf place;
    /* To save the mask of signals would take a system call for each request, so the handler restores it. */
    if (sigsetjmp(place, 0) != 0)
        return false;
    work(context, &place);
    return true;
}

_Noreturn void repair_escape(void *place)
{
    siglongjmp(*(sigjmp_buf *)place, 1);
}

/* Reading a mapped file past its end raises SIGBUS. While a mapping is guarded, it turns into zeros
   instead. Callers hold the GIL; the handler may run on any thread. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Guards are reused but never freed, as a handler may be walking the list. */
typedef struct acl_guard {
    char *_Atomic start; /* NULL when spare. */
    size_t length;
    volatile sig_atomic_t tripped;
    struct acl_guard *next;
} acl_guard;

static acl_guard *_Atomic guards;
static int guards_in_use;
static struct sigaction earlier_action;

static void on_bus_error(int number, siginfo_t *fault, void *context) {
    char *address = fault->si_addr;
    for (acl_guard *guard = guards; guard; guard = guard->next) {
        char *start = guard->start;
        if (!start || address < start || address >= start + guard->length) continue;
        guard->tripped = 1;
        if (mmap(start, guard->length, PROT_READ, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) ==
            start)
            return;
    }
    /* Not ours: whoever had the signal before gets it. */
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

static acl_guard *acl_guard_mapping(char *start, size_t length) {
    acl_guard *guard = guards;
    while (guard && guard->start) guard = guard->next;
    if (!guard) {
        if (!(guard = calloc(1, sizeof *guard))) return NULL;
        guard->next = guards;
        guards = guard;
    }
    guard->length = length;
    guard->tripped = 0;
    guard->start = start;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (!guards_in_use++) sigaction(SIGBUS, &action, &earlier_action);
    return guard;
}

static void acl_end_guard(acl_guard *guard) {
    struct sigaction current;
    guard->start = NULL;
    sigaction(SIGBUS, NULL, &current);
    if (!--guards_in_use && current.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &earlier_action, NULL);
}

/*
 * requests.h - a function whose argument points at data on the heap, and hand-written probes on it.
 *
 * The probes load without any check, so a bad pointer would crash them. That makes them a floor.
 */
#ifndef DOWSE_BENCH_REQUESTS_H
#define DOWSE_BENCH_REQUESTS_H

struct customer {
    long number;
};

struct item {
    struct item *next;
    long price;
};

struct request {
    struct customer *customer;
    const char *path; /* 23 bytes and a NUL */
    struct item *items;
};

typedef long server(const struct request *request, long serial);

server serve;

server serve_with_member; /* @[request->customer->number] = count() */
server serve_with_string; /* @[stringof(request->path)] = count() */
server serve_with_list;   /* @ = sum(the prices of the items) */
server serve_with_array;  /* sets one element of a global array, and clears another */

/* What the probes have gathered: the counts and the sum, or how many elements are set. */
long floor_total(void);

#endif

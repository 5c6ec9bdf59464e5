/*
 * requests FUNCTION BATCHES CALLS
 *
 * Makes BATCHES batches of CALLS calls to one of requests.h's functions. Prints the nanoseconds a
 * call of the quickest batch, and what the hand-written probes gathered. With `map` as FUNCTION,
 * a page is mapped before each call of serve(), and unmapped after it.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "requests.h"
#include "support.h"

enum {
    REQUESTS = 16,
    ITEMS = 8,
    PAGE = 4096
};

static _Thread_local volatile long sink;

OPAQUE long serve(const struct request *request, long serial)
{
    sink = serial * 3;
    return serial ^ (long)request;
}

static void *allocate(size_t size)
{
    void *memory = malloc(size);

    if (!memory)
        errx(1, "out of memory");
    return memory;
}

static struct request *make_request(int number)
{
    struct request *request = allocate(sizeof(*request));
    char *path = allocate(sizeof("/shop/v1/baskets/00/pay"));

    sprintf(path, "/shop/v1/baskets/%02d/pay", number % 100);
    *request = (struct request){allocate(sizeof(struct customer)), path, NULL};
    request->customer->number = number;
    for (int i = 0; i < ITEMS; i++) {
        struct item *item = allocate(sizeof(*item));

        *item = (struct item){request->items, 1};
        request->items = item;
    }
    return request;
}

/* The page is not touched, so the two system calls are as quick as they can be. */
static long serve_beside_mapping(const struct request *request, long serial)
{
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long result = serve(request, serial);

    if (page == MAP_FAILED || munmap(page, PAGE) != 0)
        err(1, "cannot map a page");
    return result;
}

static server *find_function(const char *name)
{
    static const struct {
        const char *name;
        server *function;
    } functions[] = {
        {"serve", serve},          {"member", serve_with_member}, {"string", serve_with_string},
        {"list", serve_with_list}, {"array", serve_with_array},   {"map", serve_beside_mapping},
    };

    for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
        if (!strcmp(name, functions[i].name))
            return functions[i].function;
    return NULL;
}

int main(int argc, char **argv)
{
    server *function = argc == 4 ? find_function(argv[1]) : NULL;
    struct request *requests[REQUESTS];
    double best = 1e18;

    if (!function)
        errx(2, "usage: requests FUNCTION BATCHES CALLS");
    for (int i = 0; i < REQUESTS; i++)
        requests[i] = make_request(i);

    const long calls = strtol(argv[3], NULL, 10);

    for (long batches = strtol(argv[2], NULL, 10); batches > 0; batches--) {
        double start = now();

        for (long i = 0; i < calls; i++)
            function(requests[i % REQUESTS], i);

        double each = (now() - start) / (double)calls;

        best = each < best ? each : best;
    }
    printf("%.3f ns a call\nthe floor gathered %ld\n", best, floor_total());
    return 0;
}

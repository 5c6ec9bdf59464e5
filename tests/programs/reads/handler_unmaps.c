/*
 * A fast timer's handler unmaps the very page that the thread it interrupts is passing to look(),
 * and maps it again at its next turn. The program itself never reads the page.
 */
#include <signal.h>
#include <sys/time.h>

#include "reads/calls.h"

enum {
    SIGNALS = 4000
};

static volatile sig_atomic_t handled;
static char *page;

PROBED void look(const char *memory, long round)
{
    __asm__ volatile("" : : "r"(memory), "r"(round));
}

static void handler(int number)
{
    (void)number;
    if (handled++ % 2)
        REQUIRE(mmap(page, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == page);
    else
        REQUIRE(munmap(page, PAGE) == 0);
}

int main(void)
{
    const struct itimerval fast = {{0, 50}, {0, 50}}, off = {{0, 0}, {0, 0}};

    page = map_pages(3, READ_WRITE, ANONYMOUS) + PAGE;
    look(page, handled + 1);
    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &fast, NULL) == 0);
    while (handled < SIGNALS)
        if (handled % 2 == 0)
            look(page, handled + 1);
    REQUIRE(setitimer(ITIMER_REAL, &off, NULL) == 0);
    puts("survived");
    return 0;
}

/*
 * Posts entries to accounts, with arguments of many kinds. Each run makes the same calls.
 */
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

enum side {
    DEBIT = 3,
    CREDIT
};

struct account {
    const char *owner;
    enum side side;
    unsigned closed : 1;
    struct in_addr branch;
    struct account *parent;
};

struct period {
    int first;
    long last;
    long spare;
};

long balance;

PROBED const char *post(struct account *account, const char *memo, long amount,
                        struct period period)
{
    balance += amount + period.last;
    errno = (int)amount;
    return memo ? memo : account->owner;
}

PROBED long fill(char *buffer, long size)
{
    memset(buffer, 'a' + (int)size % 26, (size_t)size);
    buffer[size] = '\0';
    return size;
}

PROBED void convert(double rate)
{
    balance += (long)rate;
}

PROBED void close_books(void)
{
    balance = 0;
}

/* Any argument makes it pause at the end. */
int main(int argc, char **argv)
{
    struct account *bank = calloc(2, sizeof(*bank));
    char buffer[256];

    bank[0] = (struct account){"bank", DEBIT, 0, {htonl(INADDR_LOOPBACK)}, NULL};
    bank[1] = (struct account){"ada", CREDIT, 1, {htonl(0x0a000002)}, bank};
    for (long i = 1; i <= 4; i++) {
        fill(buffer, 50 * i);
        convert(0.5 * (double)i);
        post(&bank[i % 2], i == 3 ? NULL : buffer, i, (struct period){1, i, 0});
    }
    close_books();
    free(bank);
    if (argc > 1 && *argv[1])
        usleep(20000);
    return 0;
}

/* Has a function, a global and a USDT probe. Each line of input makes it call the function. */
#include <netdb.h>
#include <stdio.h>
#include <sys/sdt.h>

long total = 100;

__attribute__((noipa)) long add(long number)
{
    total += number;
    DTRACE_PROBE2(adder, added, number, total);
    return total;
}

int main(void)
{
    struct addrinfo *found;

    puts("started");
    fflush(stdout);
    for (long number; scanf("%ld", &number) == 1;)
        add(number);
    getaddrinfo("127.0.0.1", NULL, NULL, &found);
    return getaddrinfo("no.such.host", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST},
                       &found) == 0;
}

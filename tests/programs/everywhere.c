/* Has a function, a global and a USDT probe. Each line of input makes it call the function. */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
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
    for (char line[32]; fgets(line, sizeof(line), stdin);)
        add(strtol(line, NULL, 10));
    if (getaddrinfo("127.0.0.1", NULL, NULL, &found) != 0)
        return 1;
    return getaddrinfo("no.such.host", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST},
                       &found) == 0;
}

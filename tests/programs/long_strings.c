/*
 * long_strings LENGTH - passes work() three strings of that length, which differ only at the end.
 */
#include <string.h>

#include "support.h"

PROBED void work(const char *text)
{
    __asm__ volatile("" : : "r"(text) : "memory");
}

int main(int argc, char **argv)
{
    size_t length = (size_t)number_argument(argc, argv, 1);
    char *text = calloc(length + 1, 1);

    REQUIRE(text);
    memset(text, 'a', length);
    for (text[length - 1] = '1'; text[length - 1] <= '3'; text[length - 1]++)
        work(text);
    free(text);
}

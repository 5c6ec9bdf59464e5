/*
 * Passes look() strings of each length up to 40, which end on each of the last 9 bytes of a page.
 * The next page is readable, but nothing may touch it.
 */
#include "reads/calls.h"

PROBED void look(const char *text, long length)
{
    __asm__ volatile(".nops 8" : : "r"(text), "r"(length));
}

int main(void)
{
    char *pages = map_pages(2, READ_WRITE, ANONYMOUS);
    unsigned char is_resident = 0;

    for (long length = 0; length <= 40; length++) {
        for (long spare = 0; spare <= 8; spare++) {
            char *text = pages + PAGE - spare - 1 - length;

            memset(pages, '#', PAGE);
            memset(text, 'a', length);
            text[length] = '\0';
            look(text, length);
        }
    }
    REQUIRE(mincore(pages + PAGE, PAGE, &is_resident) == 0);
    printf("the next page is %s\n", is_resident ? "touched" : "untouched");
    return 0;
}

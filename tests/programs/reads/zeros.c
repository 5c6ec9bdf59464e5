/* A library whose data is mostly anonymous memory, and which unmaps by its own instruction. */
#include "reads/calls.h"

char zeros[16 * PAGE];

void unmap_inline(char *page)
{
    REQUIRE(instruction(SYS_munmap, (long)page, PAGE, 0, 0, 0) == 0);
}

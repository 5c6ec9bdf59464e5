/* Calls leaf() from code that it has made, and with an argument, names that code in a perf map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noipa)) void leaf(void)
{
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *made =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    memcpy(made, code, sizeof(code));
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

    FILE *map = argc > 1 ? fopen(path, "w") : NULL;

    if (map) {
        fprintf(map, "not a line\n%lx 100 overwritten\n", (unsigned long)made);
        fprintf(map, "0x%lx 0x8 %s\n", (unsigned long)made, argv[1]);
        fclose(map);
        puts(path);
    }
    ((void (*)(void (*)(void)))made)(leaf);
    return 0;
}

/*
 * traps KIND WHEN LIBRARY
 *
 * Makes memory that looks readable in /proc/PID/maps and is not, or that goes where a tracer might
 * not see, and passes it to look(). It does so before it reads a line if WHEN is `early`.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "reads/calls.h"

PROBED void look(const char *memory, long round)
{
    __asm__ volatile("" : : "r"(memory), "r"(round));
}

static void supported(int is_so)
{
    if (!is_so)
        exit(UNSUPPORTED);
}

static void register_faults(char *page)
{
    struct uffdio_api api = {.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS};
    struct uffdio_register range = {{(size_t)page, PAGE}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);

    supported(faults >= 0 && ioctl(faults, UFFDIO_API, &api) == 0);
    REQUIRE(madvise(page, PAGE, MADV_DONTNEED) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0);
}

static char *make_trap(const char *kind, const char *library)
{
    char *page = map_pages(3, READ_WRITE, ANONYMOUS) + PAGE;

    look(page, 1);
    if (!strcmp(kind, "guard")) {
        supported(madvise(page, PAGE, GUARD_INSTALL) == 0);
    } else if (!strcmp(kind, "userfaultfd")) {
        register_faults(page);
    } else if (!strcmp(kind, "key")) {
        int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

        supported(key > 0 && pkey_mprotect(page, PAGE, READ_WRITE, key) == 0);
    } else if (!strcmp(kind, "dontfork")) {
        REQUIRE(madvise(page, PAGE, MADV_DONTFORK) == 0);
    } else if (!strcmp(kind, "stretched")) {
        page = map_pages(1, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS);
        page = (char *)mremap(page, PAGE, 2 * PAGE, MREMAP_MAYMOVE) + PAGE;
    } else {
        void (*unmap)(char *) = (void (*)(char *))dlsym(dlopen(library, RTLD_NOW), "unmap_inline");

        look(page, 1);
        unmap(page);
    }
    return page;
}

int main(int argc, char **argv)
{
    int status = 0;

    REQUIRE(argc == 4);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

    char *page = strcmp(argv[2], "early") ? NULL : make_trap(argv[1], argv[3]);

    puts("ready");
    fflush(stdout);
    getchar();
    page = page ? page : make_trap(argv[1], argv[3]);
    if (!strcmp(argv[1], "dontfork") && fork() > 0)
        return wait(&status) < 0 || status != 0;
    look(page, 1);
    puts("survived");
    return 0;
}

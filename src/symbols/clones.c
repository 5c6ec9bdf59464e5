#include "symbols/clones.h"

#include <stdbool.h>
#include <string.h>

#include "base/vector.h"

/* Others, such as OpenMP's ._omp_fn.0 and a coroutine's .resume, are functions of their own. */
static const struct {
    const char *word;
    enum clone_kind kind;
} suffixes[] = {
    /* gcc */
    {"lto_priv", CLONE_RENAMED},
    {"localalias", CLONE_RENAMED},
    {"constprop", CLONE_CHANGED},
    {"isra", CLONE_CHANGED},
    {"clone", CLONE_CHANGED},
    {"part", CLONE_TAIL},
    {"cold", CLONE_COLD},
    /* LLVM */
    {"llvm", CLONE_RENAMED},
    {"__uniq", CLONE_RENAMED},
    {"cfi", CLONE_RENAMED},
    {"memprof", CLONE_RENAMED},
    {"specialized", CLONE_CHANGED},
    {"argprom", CLONE_CHANGED},
    {"argelim", CLONE_CHANGED},
    {"retelim", CLONE_CHANGED},
    {"__part", CLONE_COLD},
};

static enum clone_kind kind_of_word(const char *word, size_t length)
{
    if (length > 0 && strspn(word, "0123456789") == length)
        return CLONE_RENAMED;
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++)
        if (strlen(suffixes[i].word) == length && strncmp(word, suffixes[i].word, length) == 0)
            return suffixes[i].kind;
    return CLONE_NONE;
}

enum clone_kind clone_kind_of(const char *symbol, size_t *length)
{
    enum clone_kind kind = CLONE_NONE;
    const char *dot;

    *length = strlen(symbol);
    while ((dot = memrchr(symbol, '.', *length)) && dot > symbol) {
        enum clone_kind last = kind_of_word(dot + 1, *length - (size_t)(dot + 1 - symbol));

        if (last == CLONE_NONE)
            break;
        kind = last > kind ? last : kind;
        *length = (size_t)(dot - symbol);
    }
    return kind;
}

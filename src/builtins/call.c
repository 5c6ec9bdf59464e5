#include "builtins/call.h"

#include <string.h>

#include "runtime/firing.h"

struct kept {
    uint64_t word;
    uint32_t length;
    char bytes[];
};

_Static_assert(sizeof(struct kept) <= BUILTIN_STATE_EXTRA, "the firing has no room for it");

uint64_t dowse_load(struct dowse_call *call, uint64_t address, uint32_t size)
{
    uint64_t value = 0;

    firing_read(call->firing, &value, address, size < sizeof(value) ? size : sizeof(value));
    return value;
}

uint64_t dowse_kept_word(struct dowse_call *call)
{
    return ((struct kept *)firing_builtin_state(call->firing))->word;
}

void dowse_keep_word(struct dowse_call *call, uint64_t word)
{
    ((struct kept *)firing_builtin_state(call->firing))->word = word;
}

const struct dowse_string *dowse_keep_string(struct dowse_call *call,
                                             const struct dowse_string *fresh)
{
    struct kept *kept = firing_builtin_state(call->firing);
    uint32_t strsize = firing_layout(call->firing)->strsize;

    if (fresh) {
        kept->length = fresh->length;
        memmove(kept->bytes, fresh->bytes, fresh->length);
    }
    call->lent =
        (struct dowse_string){kept->bytes, kept->length < strsize ? kept->length : strsize};
    return &call->lent;
}

void dowse_forget_fault(struct dowse_call *call)
{
    call->firing->fault = FAULT_NONE;
}

uint32_t dowse_clause(struct dowse_call *call)
{
    return call->firing->enabling->epid;
}

bool dowse_fault(struct dowse_call *call, enum fault fault, uint64_t value)
{
    firing_fault(call->firing, fault, value);
    return false;
}

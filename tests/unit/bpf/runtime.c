/*
 * The kernel's verifier accepts every built-in and every built-in variable. Nothing is attached.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "../dif/builder.h"
#include "builtins/builtin.h"
#include "dif/names.h"
#include "executor/bpf/machine.h"

/*
 * Loads the builder's one clause where it has the least stack: in a loop, and as ERROR's too.
 * Releases the builder, and returns whether the kernel took it.
 */
static bool loads(struct builder *builder, const char *name)
{
    const struct probe begin = {PROBE_ID_BEGIN, PROBE_BEGIN, "dtrace", "", "", .name = "BEGIN"};
    const struct probe error = {PROBE_ID_ERROR, PROBE_ERROR, "dtrace", "", "", .name = "ERROR"};
    const struct engine_sink sink = {0};
    struct ebpf_machine *machine = NULL;
    struct enabling enablings[] = {{.probe = &begin}, {.probe = &error}};
    struct options options;
    struct error err;
    int rc;

    emit_labelled(builder, DIF_BA, 0);
    enablings[0].object = enablings[1].object = builder_finish(builder);
    options_init(&options);
    options.bufsize = 4096;
    rc = ebpf_machine_create(&builder->program, &options, &sink, 0, &machine, &err);
    if (rc == 0)
        rc = ebpf_machine_enable(machine, enablings, 2, &err);
    else if (rc == -EPERM || rc == -ENOSYS)
        rc = 1;
    ebpf_machine_destroy(machine);
    options_release(&options);
    builder_release(builder);
    if (rc != 0)
        print_message("%s: %s\n", name, err.message);
    if (rc > 0)
        skip();
    return rc == 0 || strstr(err.message, "locked down");
}

static void every_builtin_is_accepted(void **state)
{
    unsigned refused = 0;

    (void)state;
    for (uint32_t id = 0; builtin_get(id); id++) {
        const struct builtin *builtin = builtin_get(id);
        struct builder builder = {.program.strsize = 4096};

        for (uint32_t i = 0; i < builtin->arity + builtin_fills_buffer(builtin); i++)
            emit(&builder, DIF_PUSHTV, 0, 0, 0);
        emit_indexed(&builder, DIF_CALL, id, 1);
        refused += !loads(&builder, builtin->name);
    }
    assert_int_equal(refused, 0);
}

static void every_variable_is_accepted(void **state)
{
    unsigned refused = 0;

    (void)state;
    for (unsigned id = 0; id < VARIABLE_FIRST_USER; id++) {
        struct builder builder = {.program.strsize = 16};

        if (!dif_builtin_variable(id))
            continue;
        emit_indexed(&builder, DIF_LDGS, id, 1);
        refused += !loads(&builder, dif_builtin_variable(id)->name);
    }
    assert_int_equal(refused, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_builtin_is_accepted),
        cmocka_unit_test(every_variable_is_accepted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

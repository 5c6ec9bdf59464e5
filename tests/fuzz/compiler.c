/*
 * Fuzzes the lexer, the parser, the type checker and the code generator.
 *
 * Whatever compiles must verify, and then has its BEGIN and END clauses run on both engines.
 */
#include <stdio.h>
#include <string.h>

#include "dif/disassemble.h"
#include "dif/verify.h"
#include "executor/native/state.h"

/* LeakSanitizer calls this. libtraceevent leaks when it cannot parse a tracepoint's print format.
 */
const char *__lsan_default_suppressions(void)
{
    return "leak:libtraceevent";
}

static int ignore_record(void *context, const struct record *record)
{
    (void)context, (void)record;
    return 0;
}

static int ignore_fault(void *context, const struct fault_report *report)
{
    (void)context, (void)report;
    return 0;
}

static int ignore_delta(void *context, const struct aggregation_delta *delta)
{
    (void)context, (void)delta;
    return 0;
}

static void ignore_drops(void *context, enum drop kind, uint64_t count)
{
    (void)context, (void)kind, (void)count;
}

static void require(int rc, const struct error *err)
{
    if (rc < 0) {
        fprintf(stderr, "%s\n", err->message);
        abort();
    }
}

static void check_program(const struct dif_program *program)
{
    struct text listing = {0};
    struct error err;

    require(dif_verify_program(program, &err), &err);
    for (size_t i = 0; i < program->objects.count; i++) {
        require(dif_verify_object(program, program->objects.items[i], &err), &err);
        dif_disassemble(program, program->objects.items[i], &listing);
    }
    text_release(&listing);
}

/* The script's own limits are replaced by small ones, so that no input takes long. */
static void run(const struct script *script, const struct catalog *catalog, bool jit)
{
    const struct engine_sink sink = {.record = ignore_record,
                                     .fault = ignore_fault,
                                     .delta = ignore_delta,
                                     .drops = ignore_drops};
    size_t count;
    const struct enabling *enablings = script_enablings(script, &count);
    struct machine *machine = NULL;
    struct options options;
    struct error err;

    options_init(&options);
    options.jit = jit;
    options.maxthreads = 1;
    options.loopmax = 20;
    options.bufsize = options.aggsize = options.dynvarsize = options.specsize = 16 << 10;
    if (machine_create(script_program(script), &options, &sink, &machine, &err) == 0) {
        /* So that raise(), copyout() and chill() fault, and leave the fuzzer alone. */
        machine->environment.system_calls = false;
        require(machine_enable(machine, enablings, count, &err), &err);
        machine_fire(machine, catalog_find(catalog, PROBE_ID_BEGIN), NULL);
        machine_fire(machine, catalog_find(catalog, PROBE_ID_END), NULL);
        require(machine_drain(machine, &err), &err);
        require(machine_collect(machine, &err), &err);
    }
    machine_destroy(machine);
    options_release(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const arguments[] = {"fuzz.d", "42", "word"};
    struct script_source source = {.file = "fuzz.d", .text = (const char *)data, .length = size};
    struct options options;
    struct script_setup setup = {.sources = &source,
                                 .source_count = 1,
                                 .arguments = arguments,
                                 .argument_count = ARRAY_LENGTH(arguments),
                                 .options = &options};
    struct script *script = NULL;
    struct error err;

    /* These options would have the input run a program or read files. */
    if (memmem(data, size, "cpp", 3) || memmem(data, size, "libdir", 6))
        return 0;
    options_init(&options);
    require(catalog_create(&setup.catalog, &err), &err);
    if (script_compile(&setup, &script, &err) == 0) {
        check_program(script_program(script));
        run(script, setup.catalog, false);
        run(script, setup.catalog, true);
    } else if (strstr(err.message, "invalid DIF") == err.message) {
        require(-EINVAL, &err);
    }
    script_destroy(script);
    catalog_destroy(setup.catalog);
    options_release(&options);
    return 0;
}

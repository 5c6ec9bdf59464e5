/*
 * Lays a program's functions end to end, describes them in BTF, and gives them to the kernel.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdio.h>
#include <string.h>

#include "codegen/bpf/flow.h"
#include "codegen/bpf/linker.h"

enum {
    MAX_PARAMETERS = 5,
    MAX_FUNCTIONS = 256, /* the verifier's limit */
    LOG_SIZE = 16 << 20,
};

struct program {
    struct ebpf_code code;
    VECTOR(uint32_t) functions; /* in the order that they are placed */
    struct bpf_func_info infos[MAX_FUNCTIONS];
    struct btf *types;
};

static int place(struct ebpf_linker *linker, struct program *program, uint32_t number)
{
    struct ebpf_function *function = &linker->functions.items[number];

    if (function->start)
        return 0;
    function->start = (uint32_t)program->code.instructions.count + 1;
    for (size_t i = 0; i < function->code.instructions.count; i++)
        ebpf_emit(&program->code, function->code.instructions.items[i]);
    return program->code.out_of_memory ? -ENOMEM : vector_push(&program->functions, number);
}

/* Only what the main function reaches is placed, as the verifier refuses any other. */
static int lay_out(struct ebpf_linker *linker, struct program *program, uint32_t main)
{
    int rc = place(linker, program, main);

    for (uint32_t at = 0; rc == 0 && at < program->code.instructions.count; at++) {
        struct bpf_insn instruction = program->code.instructions.items[at];

        if (!ebpf_is_function_call(instruction) &&
            !(instruction.code == EBPF_WIDE_LOAD && instruction.src_reg == BPF_PSEUDO_FUNC))
            continue;
        rc = place(linker, program, (uint32_t)instruction.imm);
        instruction.imm = (int32_t)(linker->functions.items[instruction.imm].start - 1 - (at + 1));
        instruction.off = 0;
        program->code.instructions.items[at] = instruction;
    }
    return rc == 0 && program->functions.count > MAX_FUNCTIONS ? -E2BIG : rc;
}

/* Every parameter and result is a long. The verifier ignores those of a static function. */
static int describe(const struct ebpf_linker *linker, struct program *program)
{
    struct btf *types = program->types = btf__new_empty();
    int prototypes[MAX_PARAMETERS + 1];
    int word = types ? btf__add_int(types, "long", sizeof(long), BTF_INT_SIGNED) : -ENOMEM;
    int rc = word;

    for (int count = 0; count <= MAX_PARAMETERS && rc >= 0; count++) {
        rc = prototypes[count] = btf__add_func_proto(types, word);
        for (int i = 0; i < count && rc >= 0; i++)
            rc = btf__add_func_param(types, (char[]){(char)('a' + i), '\0'}, word);
    }
    for (size_t i = 0; i < program->functions.count && rc >= 0; i++) {
        const struct ebpf_function *function =
            &linker->functions.items[program->functions.items[i]];

        rc = btf__add_func(types, function->name,
                           function->is_global ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC,
                           prototypes[function->is_global ? function->parameters : 0]);
        program->infos[i] = (struct bpf_func_info){function->start - 1, (uint32_t)rc};
    }
    return rc < 0 ? rc : btf__load_into_kernel(types);
}

static int load(const struct program *program, const struct ebpf_site *site, char *log)
{
    struct bpf_prog_load_opts options = {
        .sz = sizeof(options),
        .expected_attach_type = site->attach_type,
        .prog_flags = site->flags,
        .attach_btf_id = site->attach_btf_id,
        .attach_btf_obj_fd = (uint32_t)site->attach_btf_descriptor,
        .prog_btf_fd = (uint32_t)btf__fd(program->types),
        .func_info = program->infos,
        .func_info_cnt = (uint32_t)program->functions.count,
        .func_info_rec_size = sizeof(program->infos[0]),
        .log_level = log != NULL,
        .log_size = log ? LOG_SIZE : 0,
        .log_buf = log,
    };

    return bpf_prog_load(site->type, site->name, EBPF_LICENSE, program->code.instructions.items,
                         program->code.instructions.count, &options);
}

/* The verifier's last line but for its statistics says why it refused. */
static int explain(const struct program *program, const struct ebpf_site *site, int rc,
                   struct error *err)
{
    char *log = calloc(1, LOG_SIZE);
    const char *reason = strerror(-rc);
    int second = log ? load(program, site, log) : rc;
    char *rest = log;

    if (second < 0 && log && getenv("DOWSE_VERIFIER_LOG"))
        fputs(log, stderr);
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (*line && strncmp(line, "processed ", strlen("processed ")) != 0)
            reason = line;
    }
    if (second < 0 && strstr(reason, "bpf_probe_write_user"))
        error_format(err, "this kernel is locked down, and refuses copyout() and copyoutstr()");
    else if (second < 0 && strstr(reason, "bpf_probe_read_kernel"))
        error_format(err,
                     "this kernel is locked down for confidentiality, which forbids the kernel "
                     "engine; pid, USDT and tick probes still work");
    else if (second < 0)
        error_format(err, "the kernel refused the script's code: %s", reason);
    free(log);
    return second < 0 ? rc : second;
}

int ebpf_linker_load(struct ebpf_linker *linker, uint32_t main, const struct ebpf_site *site,
                     struct error *err)
{
    struct program program = {0};
    int rc = linker->status;

    if (rc == 0)
        rc = lay_out(linker, &program, main);
    if (rc == 0)
        rc = describe(linker, &program);
    if (rc < 0)
        error_format(err, "cannot make the script's code for the kernel: %s", strerror(-rc));
    else if ((rc = load(&program, site, NULL)) < 0)
        rc = explain(&program, site, rc, err);
    if (rc == -E2BIG && !getenv("DOWSE_VERIFIER_LOG"))
        error_format(err, "the clauses of one probe are too large for the kernel; shorten them, or "
                          "have fewer of them loop");
    if (rc < 0 && linker->import && module_obstacle(linker->import))
        error_format(err, "%s() cannot run in the kernel: %s", linker->import->name,
                     module_obstacle(linker->import));
    else if (rc < 0 && rc != -EPERM && linker->import)
        error_prefix(err, "perhaps %s() cannot run in the kernel", linker->import->name);
    btf__free(program.types);
    vector_release(&program.functions);
    ebpf_code_release(&program.code);
    return rc;
}

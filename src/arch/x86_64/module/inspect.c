#include "arch/x86_64/module/inspect.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <string.h>

struct inspector {
    ZydisDecoder decoder;
    const uint8_t *code;
    struct linked_function *functions;
    size_t count;
    struct error *err;
};

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool uses_vectors(const struct decoded *decoded)
{
    ZydisISAExt extension = decoded->is.meta.isa_ext;

    for (size_t i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                       ? ZydisRegisterGetClass(operand->reg.value)
                                       : ZYDIS_REGCLASS_INVALID;

        if ((class >= ZYDIS_REGCLASS_X87 && class <= ZYDIS_REGCLASS_TMM) ||
            class == ZYDIS_REGCLASS_MASK)
            return true;
    }
    return extension == ZYDIS_ISA_EXT_X87 || extension == ZYDIS_ISA_EXT_MMX ||
           extension == ZYDIS_ISA_EXT_AVX || extension == ZYDIS_ISA_EXT_XSAVE;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == wanted;
}

/* How many bytes the instruction may take of the stack; or -1 if only running it would tell. */
static int64_t stack_taken(const struct decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->is.mnemonic;

    if (decoded->is.meta.category == ZYDIS_CATEGORY_PUSH)
        return sizeof(uint64_t);
    if (!decoded->is.operand_count_visible || !is_register(decoded->operands, ZYDIS_REGISTER_RSP) ||
        !(decoded->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return 0;
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t taken = mnemonic == ZYDIS_MNEMONIC_SUB ? source->imm.value.s : -source->imm.value.s;

        return taken > 0 ? taken : 0;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RBP &&
        source->mem.index == ZYDIS_REGISTER_NONE)
        return 0;
    return mnemonic == ZYDIS_MNEMONIC_MOV && is_register(source, ZYDIS_REGISTER_RBP) ? 0 : -1;
}

static bool transfers_control(const struct decoded *decoded)
{
    ZydisInstructionCategory category = decoded->is.meta.category;

    return category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_COND_BR ||
           category == ZYDIS_CATEGORY_UNCOND_BR;
}

/* These two of kit/services.c call back into dowse. */
static bool is_service(const struct linked_function *function)
{
    return strcmp(function->name, "dowse_load") == 0 || strcmp(function->name, "dowse_fault") == 0;
}

static const char *harm_in(const struct decoded *decoded, const struct linked_function *function)
{
    ZydisInstructionCategory category = decoded->is.meta.category;

    if (uses_vectors(decoded))
        return "uses the vector or floating-point registers, which a probe does not save";
    if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT ||
        decoded->is.mnemonic == ZYDIS_MNEMONIC_UD2)
        return "makes a system call or traps, which could kill the program; use dowse_fault";
    if (stack_taken(decoded) < 0)
        return "has a stack frame of no fixed size, so it could pass the stack limit";
    if (transfers_control(decoded) && decoded->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        !is_service(function))
        return "calls through a pointer, so recursion cannot be ruled out";
    return NULL;
}

static struct linked_function *function_at(const struct inspector *inspector, uint64_t offset)
{
    for (size_t i = 0; i < inspector->count; i++)
        if (offset >= inspector->functions[i].start && offset < inspector->functions[i].end)
            return &inspector->functions[i];
    return NULL;
}

static int inspect_function(const struct inspector *inspector, struct linked_function *function);

/* `next` is the offset of the instruction after a call or a jump. */
static int follow(const struct inspector *inspector, struct linked_function *function,
                  const struct decoded *decoded, uint64_t next)
{
    struct linked_function *callee =
        function_at(inspector, next + decoded->operands[0].imm.value.u);

    if (!callee)
        return error_set(inspector->err, -EINVAL, "%s() jumps out of the module's functions",
                         function->name);
    if (callee->start == function->start && decoded->is.meta.category != ZYDIS_CATEGORY_CALL)
        return 0;
    if (callee->is_entered && !callee->is_done)
        return error_set(inspector->err, -EINVAL,
                         "%s() is recursive, so it could overflow the program's stack; write the "
                         "recursion as a loop",
                         callee->name);

    int rc = inspect_function(inspector, callee);
    if (callee->depth > function->depth) {
        function->depth = callee->depth;
        function->largest = callee->largest;
    }
    return rc;
}

/* Every push counts, whether or not one path has them all, so a frame is never underestimated. */
static int inspect_function(const struct inspector *inspector, struct linked_function *function)
{
    struct decoded decoded;

    if (function->is_entered)
        return 0;
    function->is_entered = true;
    function->frame = sizeof(uint64_t);
    for (uint64_t at = function->start; at < function->end; at += decoded.is.length) {
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&inspector->decoder, inspector->code + at,
                                               function->end - at, &decoded.is, decoded.operands)))
            return error_set(inspector->err, -EINVAL, "%s() holds bytes that are no instruction",
                             function->name);

        const char *harm = harm_in(&decoded, function);
        if (harm)
            return error_set(inspector->err, -EINVAL, "%s() %s", function->name, harm);
        function->frame += (uint64_t)stack_taken(&decoded);
        if (transfers_control(&decoded) &&
            decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
            follow(inspector, function, &decoded, at + decoded.is.length) < 0)
            return -EINVAL;
    }
    if (!function->largest || function->frame >= function->largest->frame)
        function->largest = function;
    function->depth += function->frame;
    function->is_done = true;
    if (function->depth <= MODULE_STACK_LIMIT)
        return 0;
    return error_set(inspector->err, -EINVAL,
                     "%s() needs %" PRIu64 " bytes of the program's stack, and the stack limit is "
                     "%d; the largest frame is that of %s()",
                     function->name, function->depth, MODULE_STACK_LIMIT, function->largest->name);
}

int inspect_code(struct module_bytes code, struct linked_function *functions, size_t count,
                 struct error *err)
{
    struct inspector inspector = {
        .code = code.data, .functions = functions, .count = count, .err = err};
    int rc = 0;

    ZydisDecoderInit(&inspector.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* The module's own functions first, as its entries may hold copies of them. */
    for (int entries = 0; entries <= 1; entries++)
        for (size_t i = 0; rc == 0 && i < count; i++)
            if (entries || strncmp(functions[i].name, "dowse_", strlen("dowse_")) != 0)
                rc = inspect_function(&inspector, &functions[i]);
    return rc;
}

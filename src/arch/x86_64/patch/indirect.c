#include "arch/x86_64/patch/indirect.h"

#include <string.h>

#include "symbols/frames.h"
#include "symbols/search.h"

enum {
    LOOK_BACK = 16
};

/* Where the address that an indirect jump takes has come from. */
enum origin {
    ORIGIN_UNKNOWN,
    ORIGIN_SUM,         /* a base plus an offset */
    ORIGIN_FIXED_TABLE, /* [table + index * 8] */
    ORIGIN_INDEXED,     /* [base + index * 8] */
    ORIGIN_FIELD,       /* [base + constant] */
    ORIGIN_CONSTANT,
};

struct provenance {
    enum origin origin;
    uint64_t address; /* the table or the constant */
    bool follows_epilogue;
};

struct study {
    struct routine *head;
    const struct object *object;
    VECTOR(uint64_t) data;   /* what the family names outside itself; sorted */
    VECTOR(uint64_t) labels; /* and inside itself */
    size_t offset_tables;
    size_t sums;
    bool has_fixed_table;
    bool has_pointers;
    bool jumps_to_labels; /* so an address that it takes of itself is that of code */
};

/* Table entries are `base` plus a signed number of `width` bytes. */
struct table {
    uint64_t address;
    uint64_t end;
    uint64_t base;
    size_t width;
};

static struct instruction *family_instruction(const struct study *study, uint64_t address)
{
    struct routine *member = family_member_at(study->head, address);

    return member ? routine_instruction_at(member, address) : NULL;
}

/* Some compilers split a function in ways that leave no trace but its tables. */
static int find_annex(struct study *study, uint64_t address, struct instruction **out)
{
    struct routine *head = study->head;
    struct routine *annex;

    *out = NULL;
    if (code_routine_at(head->code, address, &annex) < 0)
        return -ENOMEM;
    if (!annex || annex->head->is_function)
        return 0;
    *out = routine_instruction_at(annex, address);
    for (size_t i = 0; i < head->annexes.count; i++) {
        if (head->annexes.items[i] == annex)
            return 0;
    }
    return *out ? vector_push(&head->annexes, annex) : 0;
}

static int pin_landing_pad(void *context, uint64_t address)
{
    struct instruction *instruction = family_instruction(context, address);

    if (!instruction && find_annex(context, address, &instruction) < 0)
        return -ENOMEM;
    if (instruction)
        instruction->is_pinned = true;
    return 0;
}

static uint64_t read_entry(const struct table *table, const uint8_t *bytes)
{
    int32_t narrow;
    uint64_t wide;

    if (table->width == sizeof(wide)) {
        memcpy(&wide, bytes, sizeof(wide));
        return table->base + wide;
    }
    memcpy(&narrow, bytes, sizeof(narrow));
    return table->base + (uint64_t)narrow;
}

/*
 * Nothing marks a table's end, so it runs while its entries lead into the family. One other address
 * is let through: the cases that cannot happen all share one, and it may be anywhere.
 */
static int walk_table(struct study *study, const struct table *table, bool *is_table)
{
    struct bytes bytes = object_bytes(study->object, table->address);
    bool restarts = false;
    uint64_t stray = 0;

    *is_table = false;
    if (bytes.size > table->end - table->address)
        bytes.size = table->end - table->address;
    for (size_t at = 0; at + table->width <= bytes.size; at += table->width) {
        uint64_t target = read_entry(table, bytes.data + at);
        struct instruction *instruction = family_instruction(study, target);

        if (!object_has_code_at(study->object, target))
            break;
        if (!instruction && find_annex(study, target, &instruction) < 0)
            return -ENOMEM;
        if (!instruction && stray && stray != target)
            break;
        if (!instruction) {
            stray = target;
            continue;
        }
        instruction->is_pinned = true;
        restarts |= target == study->head->start;
        *is_table |= target != study->head->start && target != table->base;
    }
    study->head->restarts_indirectly |= *is_table && restarts;
    return 0;
}

static struct table table_at(const struct study *study, uint64_t address, uint64_t base,
                             size_t width)
{
    size_t next = vector_count_below(&study->data, address + 1);

    return (struct table){address, next < study->data.count ? study->data.items[next] : UINT64_MAX,
                          base, width};
}

/* A switch counts from its table, and a computed goto may count from a label. */
static int find_offset_tables(struct study *study)
{
    size_t label_count = study->sums > 0 ? study->labels.count : 0;

    for (size_t i = 0; i < study->data.count; i++) {
        uint64_t address = study->data.items[i];
        bool is_repeat = i > 0 && study->data.items[i - 1] == address;

        for (size_t j = 0; !is_repeat && j <= label_count; j++) {
            uint64_t base = j < label_count ? study->labels.items[j] : address;
            struct table table = table_at(study, address, base, sizeof(int32_t));
            bool is_table;

            if (walk_table(study, &table, &is_table) < 0)
                return -ENOMEM;
            study->offset_tables += is_table;
            study->jumps_to_labels |= is_table && j < label_count;
        }
    }
    return 0;
}

static int keep_pointer(void *context, uint64_t pointer)
{
    return vector_push(&((struct code *)context)->pointers, pointer);
}

static int pin_pointers(struct study *study)
{
    struct code *code = study->head->code;

    if (!code->has_pointers && (object_visit_code_pointers(code->object, keep_pointer, code) < 0 ||
                                vector_sort_addresses(&code->pointers) < 0))
        return -ENOMEM;
    code->has_pointers = true;
    for (struct routine *member = study->head; member; member = family_next(member)) {
        size_t i = vector_count_below(&code->pointers, member->start + (member == study->head));

        for (; i < code->pointers.count && code->pointers.items[i] < member->end; i++) {
            struct instruction *instruction =
                routine_instruction_at(member, code->pointers.items[i]);

            if (!instruction)
                continue;
            instruction->is_pinned = true;
            /* Any number may look like a pointer. A real table has a label that needs one. */
            study->has_pointers |= instruction == member->instructions ||
                                   instruction[-1].is_filler ||
                                   !instruction_falls_through(instruction - 1);
        }
    }
    return 0;
}

static int note_address(struct study *study, const struct instruction *instruction)
{
    const struct segment *segment = object_segment_at(study->object, instruction->target);
    struct routine *member = family_member_at(study->head, instruction->target);
    struct instruction *label = family_instruction(study, instruction->target);

    if (!segment || instruction_is_direct_jump(instruction) || instruction->flow == FLOW_CALL)
        return 0;
    if (!label && member && instruction->displacement_offset)
        member->defect = "it has data among its instructions";
    if (!label)
        return segment->writable && !instruction->takes_address
                   ? 0
                   : vector_push(&study->data, instruction->target);
    if (!instruction->takes_address || label->address == study->head->start)
        return 0;
    return vector_push(&study->labels, label->address);
}

/* Hand-written code keeps strings and tables after a ret, and takes their addresses too. */
static void pin_labels(struct study *study)
{
    for (size_t i = 0; i < study->labels.count; i++) {
        struct instruction *label = family_instruction(study, study->labels.items[i]);

        label->may_be_data |= !study->jumps_to_labels && !label->is_pinned;
        label->is_pinned = true;
    }
}

static enum origin origin_of_load(const ZydisDecodedOperandMem *memory)
{
    if (memory->base == ZYDIS_REGISTER_RSP)
        return ORIGIN_UNKNOWN; /* a spilled value may be anything */
    if (memory->index == ZYDIS_REGISTER_NONE)
        return ORIGIN_FIELD;
    return memory->base == ZYDIS_REGISTER_NONE ? ORIGIN_FIXED_TABLE : ORIGIN_INDEXED;
}

/* Returns the register that the value was copied from, if that is all this instruction tells. */
static ZydisRegister explain_write(const struct instruction *brief,
                                   const struct full_instruction *full, struct provenance *out)
{
    const ZydisDecodedOperand *source = &full->operands[1];
    ZydisMnemonic mnemonic = full->head.mnemonic;

    out->address = brief->target;
    if (brief->takes_address && (mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOV))
        out->origin = ORIGIN_CONSTANT;
    else if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
             mnemonic == ZYDIS_MNEMONIC_LEA)
        out->origin = ORIGIN_SUM;
    else if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_MEMORY)
        out->origin = origin_of_load(&source->mem);
    else if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return source->reg.value;
    return ZYDIS_REGISTER_NONE;
}

static struct provenance trace_jump(const struct routine *routine, size_t index)
{
    const struct object *object = routine->code->object;
    const struct instruction *jump = &routine->instructions[index];
    struct provenance found = {.address = jump->target};
    ZydisRegister wanted = ZYDIS_REGISTER_NONE;
    struct full_instruction full;

    if (!instruction_decode_fully(object, jump->address, &full))
        return found;
    if (full.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
        wanted = full.operands[0].reg.value;
    else
        found.origin = origin_of_load(&full.operands[0].mem);

    for (size_t back = 1; back <= LOOK_BACK && back <= index; back++) {
        const struct instruction *earlier = &routine->instructions[index - back];

        if (!instruction_falls_through(earlier) || instruction_is_call(earlier) ||
            !instruction_decode_fully(object, earlier->address, &full))
            break;
        if (jump->depth == DEPTH_NONE && earlier->depth == DEPTH_SOME)
            found.follows_epilogue = true;
        if (wanted != ZYDIS_REGISTER_NONE && instruction_writes(&full, wanted))
            wanted = explain_write(earlier, &full, &found);
    }
    return found;
}

static void pin_everything(struct routine *head)
{
    for (struct routine *member = head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count && member->instructions[i].address < member->end; i++)
            member->instructions[i].is_pinned = true;
    }
}

/* For a jump that is made with nothing on the stack, or perhaps so. */
static enum jump_role choose_role(const struct study *study, const struct provenance *provenance)
{
    bool takes_labels = study->labels.count > 0 || (study->has_pointers && !study->has_fixed_table);

    if (provenance->origin == ORIGIN_SUM && study->offset_tables > 0)
        return JUMP_WITHIN;
    if (provenance->origin == ORIGIN_CONSTANT && provenance->address != study->head->start)
        return family_member_at(study->head, provenance->address) ? JUMP_WITHIN : JUMP_AWAY;
    if (provenance->follows_epilogue || provenance->origin == ORIGIN_FIXED_TABLE)
        return JUMP_AWAY;
    if (takes_labels)
        return provenance->origin == ORIGIN_INDEXED ? JUMP_WITHIN : JUMP_UNCLEAR;
    if (provenance->origin == ORIGIN_SUM)
        return JUMP_UNCLEAR;
    /* A table with no jump of its own was read long before this one. */
    if (provenance->origin == ORIGIN_UNKNOWN && study->offset_tables > study->sums)
        return JUMP_UNCLEAR;
    return JUMP_AWAY;
}

typedef int jump_visitor(struct study *study, struct instruction *jump,
                         const struct provenance *provenance);

static int survey_jump(struct study *study, struct instruction *jump,
                       const struct provenance *provenance)
{
    struct table table = table_at(study, provenance->address, 0, sizeof(uint64_t));
    bool is_table = false;

    study->sums += provenance->origin == ORIGIN_SUM;
    study->jumps_to_labels |= provenance->origin != ORIGIN_SUM && !jump->displacement_offset;
    if (provenance->origin == ORIGIN_FIXED_TABLE && walk_table(study, &table, &is_table) < 0)
        return -ENOMEM;
    study->has_fixed_table |= is_table;
    jump->role = is_table || jump->depth == DEPTH_SOME ? JUMP_WITHIN : JUMP_UNCLEAR;
    return 0;
}

static int settle_jump(struct study *study, struct instruction *jump,
                       const struct provenance *provenance)
{
    bool has_table = provenance->origin == ORIGIN_SUM ? study->offset_tables > 0
                                                      : provenance->origin == ORIGIN_FIXED_TABLE;

    if (jump->role == JUMP_UNCLEAR)
        jump->role = (uint8_t)choose_role(study, provenance);
    study->head->jumps_blindly |= jump->role != JUMP_AWAY && !has_table;
    /* Arithmetic on an address, with no table to bound it, may land anywhere. */
    if (provenance->origin == ORIGIN_SUM && study->offset_tables == 0 && jump->role != JUMP_AWAY)
        pin_everything(study->head);
    return 0;
}

/* Returns how many there were. */
static int visit_jumps(struct study *study, jump_visitor *visit)
{
    int count = 0;

    for (struct routine *member = study->head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count; i++) {
            struct provenance provenance;

            if (member->instructions[i].flow != FLOW_INDIRECT_JUMP)
                continue;
            provenance = trace_jump(member, i);
            if (visit(study, &member->instructions[i], &provenance) < 0)
                return -ENOMEM;
            count++;
        }
    }
    return count;
}

/* A retpoline is an indirect jump in disguise: it calls ahead, and replaces the return address. */
static bool is_retpoline(const struct object *object, uint64_t address)
{
    static const uint8_t store_at_rsp[] = {0x48, 0x89, 0x04, 0x24};
    static const uint8_t register_bits[] = {0x04, 0, 0x38, 0};
    struct bytes code = object_bytes(object, address);
    size_t store;

    if (code.size < 5 || code.data[0] != 0xe8 || code.data[2] || code.data[3] || code.data[4])
        return false;
    store = 5 + (size_t)code.data[1];
    for (size_t i = 0; i < sizeof(store_at_rsp); i++) {
        if (store + i >= code.size || (code.data[store + i] & ~register_bits[i]) != store_at_rsp[i])
            return false;
    }
    return true;
}

static bool uses_retpoline(const struct routine *head)
{
    for (const struct routine *member = head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count; i++) {
            const struct instruction *instruction = &member->instructions[i];
            bool is_inline = instruction->flow == FLOW_CALL;

            if ((is_inline || instruction_is_direct_jump(instruction)) &&
                is_inline == routine_holds(member, instruction->target) &&
                is_retpoline(head->code->object,
                             is_inline ? instruction->address : instruction->target))
                return true;
        }
    }
    return false;
}

static int study_family(struct study *study)
{
    int jumps;

    for (struct routine *member = study->head; member; member = family_next(member)) {
        const struct frame_entry *entry = frames_holding(study->object, member->start);

        if (entry && frames_visit_landing_pads(study->object, entry, pin_landing_pad, study) < 0)
            return -ENOMEM;
        for (size_t i = 0; i < member->count; i++) {
            if (member->instructions[i].target && note_address(study, &member->instructions[i]) < 0)
                return -ENOMEM;
        }
    }
    if (vector_sort_addresses(&study->data) < 0)
        return -ENOMEM;
    jumps = visit_jumps(study, survey_jump);
    if (jumps < 0)
        return jumps;
    if (uses_retpoline(study->head)) {
        study->jumps_to_labels = study->head->jumps_blindly = true;
        study->sums++;
    } else if (jumps == 0) {
        pin_labels(study);
        return 0;
    }
    if (pin_pointers(study) < 0 || find_offset_tables(study) < 0)
        return -ENOMEM;
    pin_labels(study);
    return visit_jumps(study, settle_jump) < 0 ? -ENOMEM : 0;
}

int indirect_study(struct routine *head)
{
    struct study study = {.head = head, .object = head->code->object};
    int rc = head->is_studied ? 0 : study_family(&study);

    head->is_studied = rc == 0;
    vector_release(&study.data);
    vector_release(&study.labels);
    return rc;
}

#include "arch/x86_64/patch/routine.h"

#include <dowse/tracepoint/layout.h>
#include <string.h>

#include "symbols/frame_rows.h"
#include "symbols/search.h"

enum {
    DWARF_RSP = 7,
    FUNCTION_ALIGNMENT = 16,
    LONGEST_PADDING = 256,
    JUMP_SIZE = 5,
    PAGE = 4096,
};

static struct address_range section_bounds(const struct object *object, const char *name)
{
    const Elf64_Shdr *section = elf_file_section(object_elf(object), name);
    uint64_t start = section ? object->bias + section->sh_addr : 0;

    if (!section || object_bytes(object, start).size < section->sh_size)
        return (struct address_range){0};
    return (struct address_range){start, start + section->sh_size};
}

int code_start(struct code *code, struct space *space, const struct object *object)
{
    const Elf64_Shdr *section = elf_file_section(object_elf(object), "__rseq_cs");
    size_t count = elf_file_section_bytes(object_elf(object), section, 1).size /
                   sizeof(struct restartable_sequence);
    struct restartable_sequence *sequences;

    *code = (struct code){.space = space, .object = object};
    if (object_load(object) < 0)
        return -ENOMEM;
    code->unnamed[0] = section_bounds(object, ".init");
    code->unnamed[1] = section_bounds(object, ".fini");
    if (count == 0)
        return 0;
    sequences = calloc(count, sizeof(*sequences));
    if (!sequences)
        return -ENOMEM;
    code->sequences = sequences;
    code->sequence_count = count;
    object_read_relocated(object, object->bias + section->sh_addr, (uint64_t *)sequences,
                          count * sizeof(*sequences) / sizeof(uint64_t));
    return 0;
}

void code_release(struct code *code)
{
    size_t cursor = 0;

    for (struct routine *routine; (routine = map_next(&code->routines, &cursor));) {
        vector_release(&routine->arrivals);
        vector_release(&routine->annexes);
    }
    free(code->sequences);
    vector_release(&code->pointers);
    references_release(&code->references);
    vector_release(&code->scratch);
    map_release(&code->routines);
    arena_release(&code->arena);
}

static bool is_unnamed_function(const struct code *code, uint64_t address,
                                struct address_range *out)
{
    for (size_t i = 0; i < ARRAY_LENGTH(code->unnamed); i++) {
        *out = code->unnamed[i];
        if (address >= out->start && address < out->end)
            return object_next_boundary(code->object, out->start) >= out->end;
    }
    return false;
}

static bool function_at(const struct code *code, uint64_t address, struct address_range *out)
{
    return object_function_at(code->object, address, out) ||
           is_unnamed_function(code, address, out);
}

struct instruction *routine_instruction_holding(const struct routine *routine, uint64_t address)
{
    size_t count = addresses_below(routine->instructions, routine->count,
                                   sizeof(struct instruction), address + 1);

    if (count == 0 || address >= instruction_end(&routine->instructions[count - 1]))
        return NULL;
    return &routine->instructions[count - 1];
}

struct instruction *routine_instruction_at(const struct routine *routine, uint64_t address)
{
    struct instruction *instruction = routine_instruction_holding(routine, address);

    return instruction && instruction->address == address ? instruction : NULL;
}

struct routine *family_member_at(const struct routine *routine, uint64_t address)
{
    struct routine *member = routine->head;

    while (member && !routine_holds(member, address))
        member = family_next(member);
    return member;
}

/* Appends to the scratch vector, and moves *address past what could be decoded. */
static int decode_run(struct code *code, uint64_t *address, uint64_t end, bool filler_only)
{
    struct bytes rest = object_bytes(code->object, *address);
    struct instruction instruction;

    if (rest.size > end - *address)
        rest.size = end - *address;
    while (instruction_decode(rest, *address, &instruction) &&
           (instruction.is_filler || !filler_only)) {
        if (vector_push(&code->scratch, instruction) < 0)
            return -ENOMEM;
        rest = (struct bytes){rest.data + instruction.length, rest.size - instruction.length};
        *address += instruction.length;
    }
    return 0;
}

/* How far a routine that ends its segment, and is shorter than a jump, may reach past it. */
static uint64_t room_in_last_page(const struct routine *routine, uint64_t next_section)
{
    const struct object *object = routine->code->object;
    struct bytes file = object_elf(object)->file;
    struct bytes own = object_bytes(object, routine->start);
    uint64_t limit = routine->start + JUMP_SIZE;

    if (own.size != routine->end - routine->start || limit > next_section ||
        (limit - 1) / PAGE != (routine->end - 1) / PAGE ||
        (size_t)(own.data - file.data) + JUMP_SIZE > file.size)
        return routine->end;
    return limit;
}

/* The bytes that only align the next section of code belong to nothing, whatever they are. */
static int add_section_gap(struct routine *routine)
{
    const struct object *object = routine->code->object;
    const Elf64_Shdr *section;
    bool ends_section = false;
    uint64_t next = UINT64_MAX;

    for (size_t i = 1; (section = elf_file_section_at(object_elf(object), i)); i++) {
        uint64_t start = object->bias + section->sh_addr;

        if (!(section->sh_flags & SHF_ALLOC))
            continue;
        ends_section |= start + section->sh_size == routine->end;
        if (start + section->sh_size > routine->end && start < next)
            next = start;
    }
    if (!ends_section)
        return 0;
    if (next - routine->end >= FUNCTION_ALIGNMENT ||
        object_bytes(object, routine->end).size < next - routine->end)
        next = room_in_last_page(routine, next);
    for (; routine->limit < next; routine->limit++) {
        struct instruction filler = {.address = routine->limit, .length = 1, .is_filler = true};

        if (vector_push(&routine->code->scratch, filler) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Filler that stops short of the next known function may be the start of an unknown one. */
static int decode_padding(struct routine *routine)
{
    struct code *code = routine->code;
    uint64_t boundary = object_next_boundary(code->object, routine->end);
    uint64_t aligned = (routine->end + FUNCTION_ALIGNMENT - 1) & -(uint64_t)FUNCTION_ALIGNMENT;
    struct address_range next;

    routine->limit = routine->end;
    if (function_at(code, routine->end, &next))
        return 0;
    if (boundary - routine->end > LONGEST_PADDING)
        boundary = aligned;
    if (decode_run(code, &routine->limit, boundary, true) < 0)
        return -ENOMEM;
    while (routine->limit != boundary && routine->limit > aligned)
        routine->limit = code->scratch.items[--code->scratch.count].address;
    if (routine->limit > routine->end ||
        instruction_falls_through(&code->scratch.items[code->scratch.count - 1]))
        return 0;
    return add_section_gap(routine);
}

static enum depth depth_of(const struct frame_state *state)
{
    bool at_top = state->cfa.kind == RULE_REGISTER && state->cfa.reg == DWARF_RSP &&
                  state->cfa.offset == sizeof(uint64_t);

    return at_top ? DEPTH_NONE : DEPTH_SOME;
}

static void find_depths(struct routine *routine)
{
    const struct object *object = routine->code->object;
    const struct frame_entry *entry = NULL;
    struct frame_rows rows;
    bool has_row = false;

    for (size_t i = 0; i < routine->count && routine->instructions[i].address < routine->end; i++) {
        struct instruction *instruction = &routine->instructions[i];

        if (!entry || instruction->address >= entry->end) {
            entry = frames_holding(object, instruction->address);
            if (!entry)
                continue;
            frame_rows_start(&rows, object, entry);
            has_row = true;
        }
        while (has_row && rows.row.end <= instruction->address)
            has_row = frame_rows_next(&rows);
        instruction->depth = (uint8_t)(has_row ? depth_of(&rows.state) : DEPTH_UNKNOWN);
    }
}

/* Finds data among the instructions, and jumps into the middle of one, as past a lock prefix. */
static void check_own_references(struct routine *routine)
{
    for (size_t i = 0; i < routine->count; i++) {
        const struct instruction *instruction = &routine->instructions[i];
        struct instruction *hit;

        if (!routine_holds(routine, instruction->target))
            continue;
        hit = routine_instruction_holding(routine, instruction->target);
        if (instruction->displacement_offset && !instruction->takes_address)
            routine->defect = "it has data among its instructions";
        else if (hit && hit->address != instruction->target &&
                 instruction_is_direct_jump(instruction))
            hit->is_immovable = true;
    }
}

static void freeze(struct routine *routine, uint64_t start, uint64_t end)
{
    for (size_t i = 0; start < routine->limit && end > routine->start && i < routine->count; i++) {
        struct instruction *instruction = &routine->instructions[i];

        if (instruction->address < end && instruction_end(instruction) > start)
            instruction->is_immovable = instruction->is_pinned = true;
    }
}

/*
 * The kernel restarts a restartable sequence by its address, and checks the signature that comes
 * before its abort handler. Allocators such as TCMalloc have these just before a ret.
 */
static void freeze_restartable_sequences(struct routine *routine)
{
    const struct code *code = routine->code;

    for (size_t i = 0; i < code->sequence_count; i++) {
        const struct restartable_sequence *sequence = &code->sequences[i];

        freeze(routine, sequence->start, sequence->start + sequence->size);
        freeze(routine, sequence->abort_handler - sizeof(uint32_t), sequence->abort_handler);
    }
}

/* glibc ends the unwind entries of clone and clone3 just before their system calls. */
static void include_trailing_call(struct routine *routine)
{
    static const uint8_t call[] = {0x0f, 0x05};
    struct bytes next = object_bytes(routine->code->object, routine->end);
    struct address_range other;

    if (next.size >= sizeof(call) && !memcmp(next.data, call, sizeof(call)) &&
        !function_at(routine->code, routine->end, &other))
        routine->end += sizeof(call);
}

static int decode_routine(struct routine *routine)
{
    struct code *code = routine->code;

    include_trailing_call(routine);
    code->scratch.count = 0;
    routine->limit = routine->start;
    if (decode_run(code, &routine->limit, routine->end, false) < 0)
        return -ENOMEM;
    if (routine->limit != routine->end) {
        routine->defect = "some of its bytes are not instructions";
        routine->limit = routine->end;
    } else if (decode_padding(routine) < 0) {
        return -ENOMEM;
    }

    routine->bytes = object_bytes(code->object, routine->start).data;
    routine->uses = arena_alloc(&code->arena, routine->limit - routine->start);
    routine->count = code->scratch.count;
    if (routine->count == 0)
        return routine->uses ? 0 : -ENOMEM;
    routine->instructions =
        arena_copy(&code->arena, code->scratch.items, routine->count * sizeof(struct instruction));
    if (!routine->uses || !routine->instructions)
        return -ENOMEM;
    find_depths(routine);
    check_own_references(routine);
    freeze_restartable_sequences(routine);
    return 0;
}

static const struct symbol *symbol_at(const struct object *object, uint64_t address)
{
    const struct symbol *symbol = object_symbol_from(object, address);

    return symbol && symbol->address == address ? symbol : NULL;
}

static enum depth depth_at_start(const struct object *object, const struct frame_entry *entry)
{
    struct frame_rows rows;

    frame_rows_start(&rows, object, entry);
    return frame_rows_next(&rows) ? depth_of(&rows.state) : DEPTH_UNKNOWN;
}

static bool jumps_into(const struct routine *routine, const struct frame_entry *entry)
{
    for (size_t i = 0; i < routine->count; i++) {
        const struct instruction *instruction = &routine->instructions[i];

        if (instruction_is_direct_jump(instruction) && instruction->target >= entry->start &&
            instruction->target < entry->end)
            return true;
    }
    return false;
}

/*
 * A compiler writes a cold part's frame entry right after its function's. With no symbols, one
 * that starts with nothing on the stack looks like a function, unless it lies elsewhere, the
 * function jumps to it, and nothing calls it.
 */
static int find_cold_part(struct routine *routine, uint64_t *start, bool *is_guess)
{
    struct code *code = routine->code;
    const struct frame_entry *own = frames_holding(code->object, routine->start);
    const struct frame_entry *next = own ? frames_written_after(code->object, own) : NULL;
    const struct symbol *symbol;
    bool is_called;

    if (!next || own->start != routine->start || next->start >= routine->start)
        return 0;
    symbol = symbol_at(code->object, next->start);
    if (symbol ? symbol->kind == SYMBOL_COLD_PART
               : depth_at_start(code->object, next) == DEPTH_SOME) {
        *start = next->start;
        return 0;
    }
    if (symbol || !jumps_into(routine, next))
        return 0;
    if (references_find_call(&code->references, code->object, next->start, &is_called) < 0)
        return -ENOMEM;
    *start = is_called ? 0 : next->start;
    *is_guess = true;
    return 0;
}

static int add_routine(struct code *code, struct address_range bounds, struct routine **out)
{
    struct routine *routine = arena_alloc(&code->arena, sizeof(*routine));
    const struct symbol *symbol = symbol_at(code->object, bounds.start);
    const struct frame_entry *frame = frames_holding(code->object, bounds.start);

    if (!routine)
        return -ENOMEM;
    routine->code = code;
    routine->start = bounds.start;
    routine->end = bounds.end;
    routine->head = routine;
    if (decode_routine(routine) < 0 ||
        map_put(&code->routines, &bounds.start, sizeof(bounds.start), routine) < 0)
        return -ENOMEM;
    if (symbol && symbol->kind != SYMBOL_LABEL)
        routine->is_function = symbol->kind != SYMBOL_COLD_PART;
    else
        routine->is_function = frame && frame->start == bounds.start && routine->count > 0 &&
                               routine->instructions[0].depth == DEPTH_NONE;
    routine->is_function |= is_unnamed_function(code, bounds.start, &bounds);
    *out = routine;
    return 0;
}

static int adopt_cold_part(struct routine *routine)
{
    struct address_range bounds;
    uint64_t start = 0;
    bool is_guess = false;
    struct routine *cold;

    if (find_cold_part(routine, &start, &is_guess) < 0)
        return -ENOMEM;
    if (!start || !function_at(routine->code, start, &bounds) ||
        code_known_routine(routine->code, start))
        return 0;
    if (add_routine(routine->code, bounds, &cold) < 0)
        return -ENOMEM;
    cold->head = routine;
    cold->is_function = false;
    cold->may_be_function = is_guess;
    routine->cold = cold;
    return 0;
}

int code_add_partial_routine(struct code *code, const struct instruction *instructions,
                             size_t count, struct routine **out)
{
    struct routine *routine = arena_alloc(&code->arena, sizeof(*routine));
    uint64_t start = instructions[0].address;
    uint64_t end = instruction_end(&instructions[count - 1]);

    if (!routine)
        return -ENOMEM;
    *routine = (struct routine){
        .code = code,
        .start = start,
        .end = end,
        .limit = end,
        .bytes = object_bytes(code->object, start).data,
        .uses = arena_alloc(&code->arena, end - start),
        .instructions = arena_copy(&code->arena, instructions, count * sizeof(*instructions)),
        .count = count,
        .head = routine,
        .is_function = true,
        .is_partial = true,
        .has_arrivals = true,
    };
    if (!routine->uses || !routine->instructions)
        return -ENOMEM;
    routine_verify(routine);
    *out = routine;
    return map_put(&code->routines, &start, sizeof(start), routine);
}

/* What has been planned for its first instructions stays. A site may still point at their old
 * copies. */
static int complete_routine(struct routine *routine, struct address_range bounds)
{
    const struct routine partial = *routine;

    routine->end = bounds.end;
    routine->is_partial = routine->has_arrivals = routine->is_verified = false;
    if (decode_routine(routine) < 0)
        return -ENOMEM;
    memcpy(routine->uses, partial.uses, partial.limit - partial.start);
    for (size_t i = 0; i < partial.count; i++) {
        routine->instructions[i].detour = partial.instructions[i].detour;
        routine->instructions[i].sites = partial.instructions[i].sites;
    }
    return adopt_cold_part(routine);
}

static int add_family(struct code *code, uint64_t address)
{
    struct address_range bounds;
    struct routine *head;

    if (!function_at(code, address, &bounds))
        return 0;
    head = map_get(&code->routines, &bounds.start, sizeof(bounds.start));
    if (head)
        return head->is_partial ? complete_routine(head, bounds) : 0;
    if (add_routine(code, bounds, &head) < 0)
        return -ENOMEM;
    return head->is_function ? adopt_cold_part(head) : 0;
}

struct routine *code_known_routine(const struct code *code, uint64_t address)
{
    struct address_range bounds;

    if (!function_at(code, address, &bounds))
        return NULL;
    return map_get(&code->routines, &bounds.start, sizeof(bounds.start));
}

int code_routine_at(struct code *code, uint64_t address, struct routine **out)
{
    const struct frame_entry *entry;

    *out = code_known_routine(code, address);
    if (*out)
        return (*out)->is_partial ? add_family(code, address) : 0;
    /* If this is a cold part, its function must come first, to adopt it. */
    entry = frames_holding(code->object, address);
    if (entry && entry->written_before > entry->start) {
        const struct symbol *symbol = symbol_at(code->object, entry->start);

        if ((!symbol || symbol->kind == SYMBOL_COLD_PART) &&
            add_family(code, entry->written_before) < 0)
            return -ENOMEM;
    }
    if (add_family(code, address) < 0)
        return -ENOMEM;
    *out = code_known_routine(code, address);
    return 0;
}

/* An event's slots are nops that are there for other dowses to patch. */
static bool is_in_slot(const struct routine *routine, size_t at)
{
    static const uint8_t slot[] = {DOWSE_TP_SLOT_CODE};
    uint8_t row[DOWSE_TP_SLOTS * sizeof(slot)];
    size_t size = routine->limit - routine->start;
    size_t first = at < sizeof(row) ? 0 : at - sizeof(row) + 1;
    size_t end = size - at < sizeof(row) ? size : at + sizeof(row);

    for (size_t i = 0; i < sizeof(row); i++)
        row[i] = slot[i % sizeof(slot)];
    return memmem(routine->bytes + first, end - first, row, sizeof(row));
}

static bool differs(const struct routine *routine, size_t at, const uint8_t *live, size_t size)
{
    if (memcmp(live, routine->bytes + at, size) == 0)
        return false;
    for (size_t i = 0; i < size; i++)
        if (live[i] != routine->bytes[at + i] && !is_in_slot(routine, at + i))
            return true;
    return false;
}

void routine_verify(struct routine *routine)
{
    uint8_t live[4096];
    size_t size = routine->limit - routine->start;

    for (size_t at = 0; !routine->is_verified && !routine->defect && at < size;
         at += sizeof(live)) {
        size_t chunk = size - at < sizeof(live) ? size - at : sizeof(live);

        if (space_read(routine->code->space, routine->start + at, live, chunk) < 0)
            routine->defect = "its code cannot be read";
        else if (differs(routine, at, live, chunk))
            routine->defect = "its code differs from the file's; is another tracer or a debugger "
                              "attached?";
        routine->code->differs_from_file |= routine->defect != NULL;
    }
    routine->is_verified = true;
}

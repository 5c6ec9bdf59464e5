/*
 * flow_step.c - what each instruction does to what is known of registers and variables.
 */
#include <string.h>

#include "dif/arithmetic.h"
#include "engine/mixed/flow_state.h"

static const struct flow_value zero = {.kind = FLOW_CONSTANT};

static struct flow_value unknown(unsigned marks)
{
    return (struct flow_value){.places = PLACE_BIT(PLACE_FOREIGN), .marks = (uint8_t)marks};
}

static struct flow_value address_in(unsigned place)
{
    return (struct flow_value){.places = PLACE_BIT(place)};
}

static struct flow_value with_marks(struct flow_value value, unsigned marks)
{
    value.marks |= (uint8_t)marks;
    return value;
}

static bool is_in_kernel(const struct flow_walk *walk)
{
    return walk->clause->context != FLOW_IN_PROCESS;
}

/* Variables. */

static const struct dif_variable *variable_at(const struct flow_walk *walk, uint32_t index)
{
    return &walk->flow->program->variables.items[index];
}

static void note_use(struct flow_walk *walk, unsigned *users)
{
    unsigned user = is_in_kernel(walk) ? ATTACH_IN_KERNEL : ATTACH_IN_PROCESS;

    walk->has_learnt |= !(*users & user);
    *users |= user;
}

static struct flow_value address_of(struct flow_walk *walk, uint32_t index)
{
    for (unsigned place = PLACE_FIRST_VARIABLE; place < walk->place_count; place++)
        if (walk->addressed[place] == index)
            return address_in(place);
    if (walk->place_count == PLACE_LIMIT) {
        walk->has_too_many_places = true;
        return unknown(0);
    }
    walk->flow->variables[index].is_addressed = true;
    walk->addressed[walk->place_count] = index;
    return address_in(walk->place_count++);
}

static struct flow_value cell_value(const struct flow_cell *cell)
{
    return (struct flow_value){.places = cell->places | PLACE_BIT(PLACE_FOREIGN),
                               .marks = cell->marks};
}

static bool is_always_zero(const struct flow_walk *walk, uint32_t index)
{
    return walk->is_untraced && variable_at(walk, index)->scope == DIF_SCOPE_THREAD &&
           !walk->cells[index].is_set_untraced;
}

static struct flow_value read_variable(struct flow_walk *walk, uint32_t index)
{
    struct flow_variable *variable = &walk->flow->variables[index];
    bool is_local = variable_at(walk, index)->scope == DIF_SCOPE_LOCAL;

    note_use(walk, &variable->readers);
    if (is_always_zero(walk, index))
        return zero;
    return with_marks(cell_value(&walk->cells[index]),
                      !is_local && variable->writers & ATTACH_IN_PROCESS ? FLOW_UNTRUSTED : 0);
}

static void add_to_cell(struct flow_walk *walk, struct flow_cell *cell, struct flow_value value)
{
    uint8_t marks = is_in_kernel(walk) ? value.marks | walk->conditions : 0;

    if (cell != &walk->scratch)
        walk->has_learnt |= (value.places & ~cell->places) || (marks & ~cell->marks);
    cell->places |= value.places;
    cell->marks |= marks;
}

static void write_variable(struct flow_walk *walk, uint32_t index, struct flow_value value)
{
    struct flow_cell *cell = &walk->cells[index];
    enum dif_scope scope = variable_at(walk, index)->scope;
    bool is_zero = value.kind == FLOW_CONSTANT && value.number == 0;

    note_use(walk, &walk->flow->variables[index].writers);
    if (walk->is_untraced && scope == DIF_SCOPE_THREAD && !is_zero) {
        walk->has_learnt |= !cell->is_set_untraced;
        cell->is_set_untraced = true;
    }
    add_to_cell(
        walk, cell,
        with_marks(value, walk->is_untraced && scope == DIF_SCOPE_GLOBAL ? FLOW_SECRET : 0));
}

/* Memory. */

static void note_steering(struct flow_walk *walk, unsigned marks)
{
    if (is_in_kernel(walk) && marks & FLOW_UNTRUSTED && !walk->flow->steered)
        walk->flow->steered = walk->clause->object;
}

/* What lies at an address. */
static struct flow_value read_memory(struct flow_walk *walk, struct flow_value address)
{
    struct flow_value found = unknown(address.marks);
    bool is_zero = address.places >> PLACE_FIRST_VARIABLE != 0 &&
                   address.places % PLACE_BIT(PLACE_FIRST_VARIABLE) == 0;

    if (address.places & (PLACE_BIT(PLACE_FOREIGN) | PLACE_BIT(PLACE_EVENT)))
        found.marks |= FLOW_SECRET;
    if (address.places & PLACE_BIT(PLACE_SCRATCH)) {
        found.places |= walk->scratch.places;
        found.marks |= walk->scratch.marks;
    }
    for (unsigned place = PLACE_FIRST_VARIABLE; place < walk->place_count; place++) {
        if (!(address.places & PLACE_BIT(place)))
            continue;

        struct flow_value part = read_variable(walk, walk->addressed[place]);

        is_zero &= part.kind == FLOW_CONSTANT;
        found.places |= part.places;
        found.marks |= part.marks;
    }
    return is_zero ? zero : found;
}

/* The same, where a foreign address would be followed. */
static struct flow_value dereference(struct flow_walk *walk, struct flow_value address)
{
    if (address.places & PLACE_BIT(PLACE_FOREIGN))
        note_steering(walk, address.marks);
    return read_memory(walk, address);
}

static void write_memory(struct flow_walk *walk, struct flow_value address, struct flow_value value)
{
    value.marks |= address.marks;
    if (address.places & PLACE_BIT(PLACE_FOREIGN))
        note_steering(walk, address.marks);
    if (address.places & PLACE_BIT(PLACE_SCRATCH))
        add_to_cell(walk, &walk->scratch, value);
    for (unsigned place = PLACE_FIRST_VARIABLE; place < walk->place_count; place++)
        if (address.places & PLACE_BIT(place))
            write_variable(walk, walk->addressed[place], value);
}

/* The marks of an operand, and of what it points at in D's own memory. */
static unsigned marks_through(struct flow_walk *walk, struct flow_value value)
{
    value.places &= ~PLACE_BIT(PLACE_FOREIGN);
    return read_memory(walk, value).marks | value.marks;
}

static unsigned operand_marks(struct flow_walk *walk)
{
    unsigned marks = 0;

    for (unsigned i = 0; i < walk->operand_count; i++)
        marks |= marks_through(walk, walk->operands[i]);
    return marks;
}

/* Values. */

/* The optimiser folds a variable's address into a constant. */
static struct flow_value address_in_variables(struct flow_walk *walk, uint64_t address)
{
    const struct dif_program *program = walk->flow->program;

    for (uint32_t i = 0; i < program->variables.count; i++) {
        const struct dif_variable *variable = &program->variables.items[i];

        if (!variable->keys.count && dif_scope_region(variable->scope) == address_region(address) &&
            (uint32_t)address - variable->offset < variable->value.size)
            return address_of(walk, i);
    }
    return unknown(0);
}

static struct flow_value constant(struct flow_walk *walk, uint64_t number)
{
    if (!address_is_own(number))
        return (struct flow_value){number ? PLACE_BIT(PLACE_FOREIGN) : 0, number, FLOW_CONSTANT, 0};
    switch (address_region(number)) {
    case REGION_TEMPORARY:
    case REGION_SCRATCH:
        return address_in(PLACE_SCRATCH);
    case REGION_LOCAL:
    case REGION_THREAD:
    case REGION_GLOBAL:
        return address_in_variables(walk, number);
    case REGION_EVENT:
        return address_in(PLACE_EVENT);
    default:
        return address_in(PLACE_NAMES);
    }
}

static struct flow_value argument(const struct flow_walk *walk)
{
    return unknown(walk->clause->context == FLOW_IN_KERNEL ? FLOW_SECRET : 0);
}

/* A thread may know its own ids, the time and its own system calls. All else is a secret. */
static struct flow_value builtin_variable(const struct flow_walk *walk, unsigned id)
{
    if ((id >= VARIABLE_ARG0 && id <= VARIABLE_ARG9) ||
        (id >= VARIABLE_ENTRY_ARG0 && id <= VARIABLE_ENTRY_ARG5))
        return argument(walk);
    if ((id >= VARIABLE_PROBEPROV && id <= VARIABLE_PROBENAME) || id == VARIABLE_EXECNAME)
        return address_in(PLACE_NAMES);
    switch (id) {
    case VARIABLE_PID:
    case VARIABLE_TID:
        return (struct flow_value){.places = PLACE_BIT(PLACE_FOREIGN),
                                   .kind = walk->is_untraced ? FLOW_UNTRACED_ID : FLOW_UNKNOWN};
    case VARIABLE_TIMESTAMP:
    case VARIABLE_VTIMESTAMP:
    case VARIABLE_WALLTIMESTAMP:
    case VARIABLE_ENTRY_TIMESTAMP:
    case VARIABLE_ID:
    case VARIABLE_EPID:
    case VARIABLE_PPID:
    case VARIABLE_UID:
    case VARIABLE_GID:
    case VARIABLE_ERRNO:
    case VARIABLE_CPU:
        return unknown(0);
    default:
        return unknown(FLOW_SECRET);
    }
}

static struct flow_value get(struct flow_walk *walk, unsigned id)
{
    if (id < VARIABLE_FIRST_USER)
        return builtin_variable(walk, id);

    uint32_t index = id - VARIABLE_FIRST_USER;

    return dif_field_encoding(&variable_at(walk, index)->value) == ENCODE_INTEGER
               ? read_variable(walk, index)
               : address_of(walk, index);
}

/* An address plus or minus a number stays in its place. */
static struct flow_value compute(struct flow_walk *walk, enum dif_opcode opcode,
                                 struct flow_value left, struct flow_value right)
{
    struct flow_value result = unknown(left.marks | right.marks);
    uint64_t places = 0;

    if (left.kind == FLOW_CONSTANT && right.kind == FLOW_CONSTANT && !dif_divides(opcode))
        return with_marks(constant(walk, dif_compute(opcode, left.number, right.number)),
                          result.marks);
    places |= left.places == PLACE_BIT(PLACE_FOREIGN) ? 0 : left.places;
    places |= right.places == PLACE_BIT(PLACE_FOREIGN) ? 0 : right.places;
    if (places && (opcode == DIF_ADD || opcode == DIF_SUB))
        result.places = 0;
    result.places |= places;
    return result;
}

static struct flow_value get_element(struct flow_walk *walk, uint32_t index)
{
    struct flow_value value = with_marks(read_variable(walk, index), operand_marks(walk));

    if (dif_field_encoding(&variable_at(walk, index)->value) == ENCODE_INTEGER)
        return value;
    write_memory(walk, walk->operands[walk->operand_count - 1], value);
    return walk->operands[walk->operand_count - 1];
}

/* A member of a struct is updated through its address, as any other access to it is. */
static struct flow_value update_atomically(struct flow_walk *walk, uint32_t index)
{
    const struct dif_variable *variable = variable_at(walk, index);
    struct flow_value old = with_marks(read_variable(walk, index), operand_marks(walk));
    struct flow_value updated = old;

    if (!variable->keys.count && dif_field_encoding(&variable->value) != ENCODE_INTEGER)
        address_of(walk, index);
    updated.places |= walk->operands[walk->operand_count - 1].places;
    write_variable(walk, index, updated);
    return old;
}

/* The address that a script gives to copyin() is the process's to choose in any engine. */
static struct flow_value call(struct flow_walk *walk, const struct builtin *builtin)
{
    bool is_alloca = strcmp(builtin->name, "alloca") == 0;
    bool is_copyin = strncmp(builtin->name, "copyin", strlen("copyin")) == 0;
    bool is_pure = !builtin->module && (builtin->flags & BUILTIN_PURE || is_alloca);
    unsigned marks = operand_marks(walk) | (is_pure ? 0 : FLOW_SECRET);

    if (builtin->flags & BUILTIN_DESTRUCTIVE)
        note_steering(walk, marks | walk->conditions);
    else if (builtin->module || (builtin->flags & BUILTIN_SYSTEM_CALL && !is_copyin))
        note_steering(walk, marks);
    add_to_cell(walk, &walk->scratch, unknown(marks));
    if (builtin_fills_buffer(builtin)) {
        write_memory(walk, walk->operands[0], unknown(marks));
        return with_marks(walk->operands[0], builtin->result == BUILTIN_NULLABLE ? marks : 0);
    }
    if (builtin->result == BUILTIN_POINTER && (is_alloca || is_copyin))
        return address_in(PLACE_SCRATCH);
    return unknown(marks);
}

static void record(struct flow_walk *walk, const struct dif_action *action)
{
    unsigned marks = operand_marks(walk);

    if (action->kind == DIF_ACTION_SYSTEM || action->kind == DIF_ACTION_FREOPEN)
        note_steering(walk, marks | walk->conditions);
}

/* For an instruction that writes rd. */
static struct flow_value evaluate(struct flow_walk *walk, uint32_t word)
{
    struct flow_value first = walk->registers[dif_r1(word)];
    struct flow_value second = walk->registers[dif_r2(word)];

    switch (dif_form(word)) {
    case DIF_FORM_BINARY:
        return compute(walk, dif_opcode(word), first, second);
    case DIF_FORM_UNARY:
        return dif_opcode(word) == DIF_MOV ? first : compute(walk, dif_opcode(word), first, zero);
    case DIF_FORM_LOAD:
        return dereference(walk, first);
    case DIF_FORM_INTEGER:
        return constant(walk, walk->clause->object->integers[dif_index(word)]);
    case DIF_FORM_STRING:
        return address_in(PLACE_NAMES);
    case DIF_FORM_ARRAY:
        return with_marks(dif_r1(word) == DIF_ARRAY_UREGS ? unknown(FLOW_SECRET) : argument(walk),
                          second.marks);
    case DIF_FORM_GET:
        return get(walk, dif_index(word));
    case DIF_FORM_GET_ELEMENT:
        return get_element(walk, dif_index(word) - VARIABLE_FIRST_USER);
    case DIF_FORM_ATOMIC:
        return update_atomically(walk, dif_index(word) - VARIABLE_FIRST_USER);
    case DIF_FORM_CALL:
        return call(walk, dif_builtin(walk->flow->program, dif_index(word)));
    default:
        return unknown(FLOW_SECRET | FLOW_UNTRUSTED);
    }
}

/* For any other. */
static void act(struct flow_walk *walk, uint32_t word)
{
    struct flow_value first = walk->registers[dif_r1(word)];
    struct flow_value second = walk->registers[dif_r2(word)];
    struct flow_value last = walk->registers[dif_rd(word)];

    switch (dif_form(word)) {
    case DIF_FORM_COMPARE:
    case DIF_FORM_TEST:
        walk->compared[0] = first;
        walk->compared[1] = dif_form(word) == DIF_FORM_TEST ? zero : second;
        if (dif_opcode(word) == DIF_SCMP)
            walk->compared[0] = unknown(marks_through(walk, first) | marks_through(walk, second));
        break;
    case DIF_FORM_STORE:
        write_memory(walk, last,
                     dif_opcode(word) == DIF_ZERO ? with_marks(zero, first.marks) : first);
        break;
    case DIF_FORM_COPY:
        write_memory(walk, last, with_marks(dereference(walk, first), second.marks));
        break;
    case DIF_FORM_PUSH:
        walk->operands[walk->operand_count++] = last;
        break;
    case DIF_FORM_PUT:
        write_variable(walk, dif_index(word) - VARIABLE_FIRST_USER, last);
        break;
    case DIF_FORM_PUT_ELEMENT:
        write_variable(walk, dif_index(word) - VARIABLE_FIRST_USER,
                       with_marks(last, marks_through(walk, last) | operand_marks(walk)));
        break;
    case DIF_FORM_RECORD:
        record(walk, &walk->clause->object->actions[dif_label(word)]);
        break;
    case DIF_FORM_AGGREGATE:
        operand_marks(walk); /* which notes the variables that are read */
        break;
    default:
        break;
    }
}

void flow_step(struct flow_walk *walk, uint32_t word)
{
    if (dif_writes(word))
        walk->registers[dif_rd(word)] = with_marks(evaluate(walk, word), walk->conditions);
    else
        act(walk, word);
    if (dif_form(word) != DIF_FORM_PUSH)
        walk->operand_count = 0;
}

#include "arch/x86_64/patch/capture.h"

#include "arch/x86_64/patch/arrivals.h"

enum {
    LONGEST_RUN = 12,    /* instructions moved ahead of the one that is wanted */
    WIDEST_PADDING = 64, /* that is searched for islands when its routine is out of reach */
    COST_OF_REDIRECT = 100,
    LONGEST_PUN_CHAIN = 3,
};

/* What a way of capturing may do. Each slows the program a little. */
enum licence {
    MAY_MOVE_CALL = 1 << 0, /* whose return is then mispredicted */
    MAY_REDIRECT = 1 << 1,  /* by capturing the jumps that arrive inside the run */
    MAY_EVICT = 1 << 2,     /* by moving other code to make room for an island */
    MAY_BE_SHORT = 1 << 3,  /* or join the detour before it; neither leaves room for a prefix */
    MAY_DO_ALL = MAY_MOVE_CALL | MAY_REDIRECT | MAY_EVICT | MAY_BE_SHORT,
};

/* A run of instructions. With a jump size of 0, it is added to the detour before it. */
struct window {
    struct routine *routine;
    size_t first;
    size_t end;
    size_t jump_size;
};

static bool capture_with(struct layout *layout, struct routine *routine,
                         struct instruction *instruction, unsigned licences);

static uint8_t *use_of(const struct routine *routine, uint64_t address)
{
    return &routine->uses[address - routine->start];
}

static void set_uses(struct layout *layout, struct routine *routine, uint64_t start, uint64_t end,
                     enum byte_use use)
{
    for (uint64_t address = start; address < end; address++) {
        if (*use_of(routine, address) < use)
            layout_set(layout, *use_of(routine, address), (uint8_t)use);
    }
}

static bool is_usable(struct layout *layout, struct routine *routine)
{
    return layout_check(layout, arrivals_find(routine)) && !routine->defect;
}

/* A detour that is not settled will be written later, so its jumps still run in place. */
static bool is_redirected(const struct window *window, const struct arrival *arrival)
{
    const struct instruction *instructions = window->routine->instructions;

    if (arrival->routine == window->routine && arrival->source >= instructions + window->first &&
        arrival->source < instructions + window->end)
        return true;
    return arrival->source->detour && arrival->source->detour->is_settled;
}

static size_t first_inner(const struct window *window)
{
    return window->first + (window->jump_size > 0);
}

/* How many jumps must be redirected first, or -1 if the run cannot move. */
static int count_redirects(const struct window *window, unsigned licences)
{
    const struct routine *routine = window->routine;
    uint64_t start = routine->instructions[window->first].address;
    int redirects = 0;

    for (size_t i = 0; i < window->jump_size; i++) {
        if (start + i >= routine->limit || *use_of(routine, start + i) == BYTE_TAKEN)
            return -1;
    }
    for (size_t i = window->first; i < window->end; i++) {
        const struct instruction *instruction = &routine->instructions[i];
        bool is_inner = i >= first_inner(window);
        const struct arrival *arrivals = NULL;
        size_t count = 0;

        if (instruction->detour || (instruction->is_immovable && !instruction->is_dead) ||
            (is_inner ? instruction->is_pinned : instruction->is_dead) ||
            (instruction_is_call(instruction) && !(licences & MAY_MOVE_CALL)))
            return -1;
        if (is_inner && instruction->is_target)
            arrivals = arrivals_at(routine, instruction->address, &count);
        for (size_t j = 0; j < count; j++)
            redirects += !is_redirected(window, &arrivals[j]);
    }
    return redirects > 0 && !(licences & MAY_REDIRECT) ? -1 : redirects;
}

/* The shortest run from `first` that holds the jump and reaches `until`. */
static struct window window_from(struct routine *routine, size_t first, size_t jump_size,
                                 uint64_t until)
{
    struct window window = {routine, first, first + 1, jump_size};
    uint64_t jump_end = routine->instructions[first].address + jump_size;

    while (window.end < routine->count && (routine->instructions[window.end].address < until ||
                                           routine->instructions[window.end].address < jump_end))
        window.end++;
    return window;
}

static bool follows_detour(const struct routine *routine, size_t index)
{
    const struct detour *before = index > 0 ? routine->instructions[index - 1].detour : NULL;

    return before && before->is_settled;
}

/* The cheapest run that covers `wanted`, with its jump ending at or before `jump_limit`. */
static bool choose_window(struct routine *routine, struct address_range wanted, uint64_t jump_limit,
                          size_t jump_size, unsigned licences, struct window *best)
{
    size_t index =
        (size_t)(routine_instruction_holding(routine, wanted.start) - routine->instructions);
    size_t best_cost = SIZE_MAX;

    for (size_t back = 0; back <= index && back <= LONGEST_RUN; back++) {
        struct window window = window_from(routine, index - back, jump_size, wanted.end);
        const struct instruction *first = &routine->instructions[window.first];
        int redirects = count_redirects(&window, licences);
        size_t cost = (size_t)redirects * COST_OF_REDIRECT + window.end - window.first;

        if (redirects >= 0 && cost < best_cost && first->address + jump_size <= jump_limit &&
            (jump_size > 0 || follows_detour(routine, window.first))) {
            *best = window;
            best_cost = cost;
        }
        if (first->is_pinned || first->detour)
            break;
    }
    return best_cost != SIZE_MAX;
}

static bool redirect_arrivals(struct layout *layout, const struct window *window)
{
    for (size_t i = first_inner(window); i < window->end; i++) {
        size_t count;
        const struct arrival *arrivals =
            arrivals_at(window->routine, window->routine->instructions[i].address, &count);

        for (size_t j = 0; j < count; j++) {
            if (!is_redirected(window, &arrivals[j]) &&
                !(capture_with(layout, arrivals[j].routine, arrivals[j].source,
                               MAY_EVICT | MAY_BE_SHORT) &&
                  is_redirected(window, &arrivals[j])))
                return false;
        }
    }
    return true;
}

/* Claims the run's instructions and the bytes of its jump. Returns NULL if that fails. */
static struct detour *reserve(struct layout *layout, const struct window *window)
{
    struct routine *routine = window->routine;
    uint64_t start = routine->instructions[window->first].address;
    struct detour *detour;

    if (window->jump_size == 0) {
        detour = routine->instructions[window->first - 1].detour;
    } else {
        detour = layout_allocate(layout, sizeof(*detour));
        if (!detour)
            return NULL;
        detour->routine = routine;
        detour->first = window->first;
        detour->form = (enum jump_form)window->jump_size;
        set_uses(layout, routine, start, start + window->jump_size, BYTE_TAKEN);
    }
    layout_set(layout, detour->end, window->end);
    for (size_t i = window->first; i < window->end; i++)
        layout_set(layout, routine->instructions[i].detour, detour);
    return redirect_arrivals(layout, window) ? detour : NULL;
}

/* Once the detour is in the order of writing, what it leaves behind is spare. */
static void settle(struct layout *layout, struct detour *detour, const struct window *window)
{
    const struct instruction *instructions = window->routine->instructions;

    set_uses(layout, window->routine, instructions[window->first].address,
             instruction_end(&instructions[window->end - 1]), BYTE_SPARE);
    if (detour->is_settled)
        return;
    detour->is_settled = true;
    layout_check(layout, vector_push(&layout->detours, detour));
}

static bool is_spare(const struct routine *routine, uint64_t address, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!routine_holds(routine, address + i) || *use_of(routine, address + i) != BYTE_SPARE)
            return false;
    }
    return true;
}

/* Makes bytes spare, by moving the code in them. */
static bool evict(struct layout *layout, struct routine *routine, uint64_t address, size_t size)
{
    static const size_t jump_sizes[] = {0, FORM_NEAR};
    struct address_range wanted = {address, address + size};
    struct window window;

    /* Only well-understood code is moved for the sake of another's probe. */
    if (!routine->head->is_function || routine->has_unknown_arrivals || wanted.end > routine->limit)
        return false;
    while (wanted.start < wanted.end && *use_of(routine, wanted.start) == BYTE_SPARE)
        wanted.start++;
    for (uint64_t at = wanted.start; at < wanted.end; at++) {
        if (*use_of(routine, at) == BYTE_TAKEN)
            return false;
    }
    for (size_t i = 0; wanted.start < wanted.end && i < ARRAY_LENGTH(jump_sizes); i++) {
        struct detour *detour;

        if (!choose_window(routine, wanted, jump_sizes[i] ? address : UINT64_MAX, jump_sizes[i], 0,
                           &window))
            continue;
        detour = reserve(layout, &window);
        if (detour)
            settle(layout, detour, &window);
        break;
    }
    return is_spare(routine, address, size);
}

/* Works downwards, as the start of a function's padding is what the function itself may need. */
static uint64_t take_island_in(struct layout *layout, struct routine *routine,
                               struct address_range reach, bool evicting)
{
    uint64_t low = reach.start > routine->start ? reach.start : routine->start;

    for (uint64_t address = reach.end < routine->limit ? reach.end : routine->limit;
         address-- > low;) {
        if (evicting ? evict(layout, routine, address, FORM_NEAR)
                     : is_spare(routine, address, FORM_NEAR)) {
            set_uses(layout, routine, address, address + FORM_NEAR, BYTE_TAKEN);
            return address;
        }
    }
    return 0;
}

/* Takes five bytes that start within `reach`. Returns their address, or 0. */
static uint64_t take_island(struct layout *layout, struct code *code, struct address_range reach,
                            unsigned licences)
{
    for (int evicting = 0; evicting <= !!(licences & MAY_EVICT); evicting++) {
        uint64_t address = reach.start - WIDEST_PADDING;

        while (address < reach.end) {
            struct routine *routine;
            uint64_t island = 0;

            if (!layout_check(layout, code_routine_at(code, address, &routine)))
                return 0;
            if (routine && routine->limit > reach.start && is_usable(layout, routine))
                island = take_island_in(layout, routine, reach, evicting);
            if (island)
                return island;
            address = routine ? routine->limit : object_next_boundary(code->object, address + 1);
        }
    }
    return 0;
}

static bool try_window(struct layout *layout, const struct window *window, unsigned licences)
{
    struct checkpoint checkpoint = layout_checkpoint(layout);
    struct detour *detour = reserve(layout, window);

    if (detour && window->jump_size == FORM_SHORT) {
        uint64_t after = detour_address(detour) + FORM_SHORT;
        struct address_range reach = {after + (uint64_t)INT8_MIN, after + INT8_MAX + 1};

        detour->island = take_island(layout, window->routine->code, reach, licences);
        if (!detour->island)
            detour = NULL;
    }
    if (detour)
        settle(layout, detour, window);
    else
        layout_roll_back(layout, checkpoint);
    return detour != NULL;
}

static bool add_prefix(struct layout *layout, struct detour *detour, uint8_t prefix)
{
    uint64_t last = detour_address(detour) + FORM_NEAR;

    if (detour->form != FORM_NEAR || detour->far_opcode ||
        !(is_spare(detour->routine, last, 1) || evict(layout, detour->routine, last, 1)))
        return false;
    set_uses(layout, detour->routine, last, last + 1, BYTE_TAKEN);
    layout_set(layout, detour->prefix, prefix);
    return true;
}

/*
 * One byte has room only for a short jump's opcode, so the first byte of the next detour serves as
 * its displacement. Prefixes that a jump ignores give a choice of values, and so of islands.
 */
static uint64_t take_punned_island(struct layout *layout, struct detour *next)
{
    static const uint8_t prefixes[] = {0,    0xf2, 0x26, 0x2e, 0x36, 0x3e, 0x40, 0x41,
                                       0x42, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48, 0x49,
                                       0x4a, 0x4b, 0x4c, 0x4d, 0x4e, 0x4f, 0x64, 0x65};
    uint8_t jump[1 + FORM_NEAR];

    detour_jump(next, 0, jump);
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        struct checkpoint checkpoint = layout_checkpoint(layout);
        int8_t displacement = (int8_t)(prefixes[i] ? prefixes[i] : jump[0]);
        uint64_t address = detour_address(next) + 1 + (uint64_t)displacement;

        if ((!prefixes[i] || add_prefix(layout, next, prefixes[i])) &&
            take_island(layout, next->routine->code, (struct address_range){address, address + 1},
                        MAY_EVICT))
            return address;
        layout_roll_back(layout, checkpoint);
    }
    return 0;
}

static bool try_pun(struct layout *layout, struct routine *routine, struct instruction *instruction,
                    unsigned depth);

/* How the byte after a punned opcode comes to be known, in the order in which these are tried. */
enum pun_partner {
    PARTNER_NEAR,    /* it starts a 5-byte jump, which may take a prefix */
    PARTNER_ANY,     /* it starts any jump, which may be punned too */
    PARTNER_UNMOVED, /* it stays as it is, and so can have no probe of its own */
};

/* Returns the island that a short jump's opcode just before `address` will lead to, or 0. */
static uint64_t pun_with(struct layout *layout, struct routine *routine, uint64_t address,
                         enum pun_partner partner, unsigned depth)
{
    if (!routine_holds(routine, address) &&
        !layout_check(layout, code_routine_at(routine->code, address, &routine)))
        return 0;

    struct instruction *next = routine ? routine_instruction_at(routine, address) : NULL;

    if (!next || !routine->head->is_function || !is_usable(layout, routine))
        return 0;
    if (partner == PARTNER_UNMOVED) {
        uint64_t island = address + 1 + (uint64_t)(int8_t)routine->bytes[address - routine->start];

        if (*use_of(routine, address) == BYTE_TAKEN)
            return 0;
        capture_forbid(layout, routine, address);
        return take_island(layout, routine->code, (struct address_range){island, island + 1},
                           MAY_EVICT);
    }
    if (!capture_with(layout, routine, next,
                      partner == PARTNER_NEAR ? MAY_DO_ALL & ~MAY_BE_SHORT : MAY_DO_ALL) &&
        !(partner == PARTNER_ANY && try_pun(layout, routine, next, depth + 1)))
        return 0;
    return next->detour->is_settled && detour_address(next->detour) == address
               ? take_punned_island(layout, next->detour)
               : 0;
}

static bool try_pun(struct layout *layout, struct routine *routine, struct instruction *instruction,
                    unsigned depth)
{
    size_t index = (size_t)(instruction - routine->instructions);
    struct window window = {routine, index, index + 1, FORM_PUNNED};

    if (instruction->length != 1 || depth > LONGEST_PUN_CHAIN)
        return false;

    /* In a row of tiny functions, crowd.h's way leaves room for all. It needs a high address. */
    bool has_better_way =
        routine->limit - routine->start < FORM_NEAR && routine->code->object->bias;
    enum pun_partner last = has_better_way ? PARTNER_NEAR : PARTNER_UNMOVED;

    for (enum pun_partner partner = PARTNER_NEAR; partner <= last; partner++) {
        struct checkpoint checkpoint = layout_checkpoint(layout);
        struct detour *detour = count_redirects(&window, 0) == 0 ? reserve(layout, &window) : NULL;

        if (detour)
            detour->island =
                pun_with(layout, routine, instruction_end(instruction), partner, depth);
        if (detour && detour->island) {
            settle(layout, detour, &window);
            return true;
        }
        layout_roll_back(layout, checkpoint);
    }
    return false;
}

static bool capture_with(struct layout *layout, struct routine *routine,
                         struct instruction *instruction, unsigned licences)
{
    /* From the way that costs the program least. */
    static const struct {
        size_t jump_size;
        unsigned licences;
    } ways[] = {
        {0, 0},
        {FORM_NEAR, 0},
        {FORM_SHORT, 0},
        {FORM_SHORT, MAY_EVICT},
        {0, MAY_MOVE_CALL | MAY_REDIRECT},
        {FORM_NEAR, MAY_MOVE_CALL},
        {FORM_NEAR, MAY_MOVE_CALL | MAY_REDIRECT},
        {FORM_SHORT, MAY_MOVE_CALL | MAY_REDIRECT | MAY_EVICT},
    };
    struct address_range wanted = {instruction->address, instruction_end(instruction)};
    struct window window;

    if (instruction->detour)
        return true;
    if (!is_usable(layout, routine))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
        unsigned allowed = ways[i].licences & licences;

        if ((ways[i].jump_size == FORM_NEAR || licences & MAY_BE_SHORT) &&
            choose_window(routine, wanted, UINT64_MAX, ways[i].jump_size, allowed, &window) &&
            try_window(layout, &window, allowed))
            return true;
    }
    return false;
}

bool capture(struct layout *layout, struct routine *routine, struct instruction *instruction)
{
    size_t index = (size_t)(instruction - routine->instructions);
    struct window alone = {routine, index, index + 1, FORM_NEAR};

    routine_verify(routine);
    if (routine->defect)
        return false;
    /* Nothing arrives inside one instruction, so this needs no look at the rest of the object. */
    if (instruction->length >= FORM_NEAR && !routine->has_arrivals &&
        count_redirects(&alone, 0) == 0)
        return try_window(layout, &alone, 0);
    return capture_with(layout, routine, instruction, MAY_DO_ALL) ||
           try_pun(layout, routine, instruction, 0);
}

struct detour *capture_reserve_whole(struct layout *layout, struct routine *routine)
{
    struct window window = {routine, 0, routine->count, routine->limit - routine->start};

    return is_usable(layout, routine) && count_redirects(&window, 0) == 0 ? reserve(layout, &window)
                                                                          : NULL;
}

void capture_settle_whole(struct layout *layout, struct detour *detour)
{
    settle(layout, detour, &(struct window){detour->routine, 0, detour->end, detour->form});
}

void capture_forbid(struct layout *layout, struct routine *routine, uint64_t address)
{
    set_uses(layout, routine, address, address + 1, BYTE_TAKEN);
}

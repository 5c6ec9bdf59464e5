/*
 * Associative arrays and self-> variables, which live in the kernel's hash maps.
 *
 * Keys and values are padded with zeros to their map's sizes. A value is put together after its
 * key.
 *
 * So that short strings take little room, a long one in a key is its start and a digest of the
 * rest. An array of strings has two maps: one for the start of each, and one for the long ones.
 */
#include <asm-generic/errno-base.h>

#include "runtime/bpf/common.h"

enum {
    THREAD_VARIABLES = 0xffffffff /* as a key's variable */
};

/*
 * A tid alone is used again, and every idle task has the same one. A task's address is used again
 * too, and an array's elements are not freed with the task, so their keys have its age as well.
 */
ENTRY start_key(uint64_t slot, uint64_t variable, uint64_t per_thread)
{
    struct ebpf_key_prefix prefix = {.variable = (uint32_t)variable};

    if (per_thread) {
        prefix.tid = (uint32_t)bpf_get_current_pid_tgid();
        prefix.task = bpf_get_current_task();
        if (variable != THREAD_VARIABLES)
            prefix.task ^= kernel_word(prefix.task + CONTROL->offsets.task_start_time);
    }
    *(struct ebpf_key_prefix *)memory_at(FIRING->key) = prefix;
    return 0;
}

/* Two lanes that mix differently, from a seed that the traced program is not told. */
ENTRY digest_string(uint64_t to, uint64_t offset, uint64_t length)
{
    uint64_t first = (uint64_t)CONTROL->wall_offset ^ length;
    uint64_t second = ~first;

    for (uint64_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = WORD_AT(offset + at);

        word &= length - at < sizeof(word) ? ~(UINT64_MAX << 8 * (length - at)) : UINT64_MAX;
        first = (first ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        first ^= first >> 32;
        second = (second + word + first) * UINT64_C(0xd6e8feb86659fd93);
        second ^= second >> 29;
    }
    WORD_AT(to) = first;
    WORD_AT(to + sizeof(uint64_t)) = second;
    return 0;
}

/* As put_string, for an element's key. */
ENTRY put_key_string(uint64_t slot, uint64_t destination, uint64_t address, uint64_t size)
{
    uint64_t string = borrow_string(slot, address, smaller(size - 1, CONTROL->strsize));
    uint64_t length = STRING_LENGTH(string);
    uint64_t to = FIRING->cursors[EBPF_TO_KEY].at;

    (void)destination;
    copy_apart(to, STRING_OFFSET(string), smaller(length, EBPF_SHORT_STRING));
    if (length < EBPF_SHORT_STRING) {
        BYTE_AT(to + length) = 0;
        to += length + 1;
    } else {
        digest_string(to + EBPF_SHORT_STRING, STRING_OFFSET(string) + EBPF_SHORT_STRING,
                      length - EBPF_SHORT_STRING);
        to += EBPF_SHORT_STRING + EBPF_DIGEST_SIZE;
    }
    FIRING->cursors[EBPF_TO_KEY].at = (uint32_t)to;
    return 0;
}

static uint64_t finish_key(uint64_t slot, uint64_t key_size)
{
    uint64_t key = FIRING->key;
    uint64_t at = FIRING->cursors[EBPF_TO_KEY].at;

    if (at < key + key_size)
        zero_bytes(at, key + key_size - at);
    return key;
}

static void *look_up(uint64_t key)
{
    return bpf_map_lookup_elem(BOUND(EBPF_ELEMENTS), memory_at(key));
}

/* A value of zeros frees the element. */
static void replace_element(uint64_t key, uint64_t value, bool is_zeros)
{
    long rc = is_zeros ? bpf_map_delete_elem(BOUND(EBPF_ELEMENTS), memory_at(key))
                       : bpf_map_update_elem(BOUND(EBPF_ELEMENTS), memory_at(key), memory_at(value),
                                             BPF_ANY);

    if (rc < 0 && rc != -ENOENT)
        count_drop(DROP_DYNAMIC);
}

ENTRY load_word_element(uint64_t slot, uint64_t key_size)
{
    const uint64_t *element = look_up(finish_key(slot, key_size));

    return element ? *element : 0;
}

ENTRY store_word_element(uint64_t slot, uint64_t key_size, uint64_t value)
{
    uint64_t key = finish_key(slot, key_size);
    uint64_t *element = look_up(key);

    if (FIRING->fault)
        return 0;
    if (element && value) {
        *element = value;
    } else if (element || value) {
        WORD_AT(key + key_size) = value;
        replace_element(key, key + key_size, !value);
    }
    return 0;
}

/* These come before the keys are packed, as a bad value is the first fault. */

ENTRY choose_bytes(uint64_t slot, uint64_t address, uint64_t size, uint64_t writing)
{
    uint64_t offset = address || writing ? borrow(slot, address, size, writing) : 0;

    FIRING->element = (struct ebpf_span){(uint32_t)offset, offset ? (uint32_t)size : 0};
    return 0;
}

ENTRY choose_string(uint64_t slot, uint64_t address, uint64_t size, uint64_t is_nullable)
{
    uint64_t string =
        address ? borrow_string(slot, address, smaller(size - 1, CONTROL->strsize)) : 0;

    if (string && is_nullable && !STRING_LENGTH(string))
        string += 2;
    FIRING->element =
        (struct ebpf_span){(uint32_t)STRING_OFFSET(string), (uint32_t)STRING_LENGTH(string)};
    return 0;
}

/* A read from NULL gives zeros. */
ENTRY load_element(uint64_t slot, uint64_t key_size, uint64_t value_size)
{
    const void *element = FIRING->fault ? NULL : look_up(finish_key(slot, key_size));
    struct ebpf_span to = FIRING->element;

    return (uint64_t)bpf_probe_read_kernel(memory_at(to.offset), SIZE(smaller(to.size, value_size)),
                                           element);
}

static void store_chosen(uint64_t slot, uint64_t key_size, uint64_t value_size)
{
    struct ebpf_span from = FIRING->element;
    uint64_t key = finish_key(slot, key_size);
    uint64_t value = key + key_size;
    uint64_t size = smaller(from.size, value_size);

    if (FIRING->fault)
        return;
    copy_apart(value, from.offset, size);
    zero_bytes(value + size, value_size - size);
    replace_element(key, value, !size || are_zeros(value, value_size));
}

ENTRY store_element(uint64_t slot, uint64_t key_size, uint64_t value_size)
{
    store_chosen(slot, key_size, value_size);
    return 0;
}

/* Follows load_element. A start with no NUL at its end is that of a long string. */
ENTRY load_long_string(uint64_t slot)
{
    struct ebpf_span to = FIRING->element;

    if (FIRING->fault || !BYTE_AT(to.offset + EBPF_SHORT_STRING - 1))
        return 0;
    BYTE_AT(to.offset + EBPF_SHORT_STRING) = 0; /* as it stays if the whole was dropped */

    const void *element = look_up(FIRING->key);

    return element ? (uint64_t)bpf_probe_read_kernel(memory_at(to.offset), SIZE(to.size), element)
                   : 0;
}

/* Precedes store_element. */
ENTRY store_long_string(uint64_t slot, uint64_t key_size, uint64_t value_size)
{
    if (FIRING->element.size >= EBPF_SHORT_STRING)
        store_chosen(slot, key_size, value_size);
    else if (!FIRING->fault && look_up(finish_key(slot, key_size)))
        bpf_map_delete_elem(BOUND(EBPF_ELEMENTS), memory_at(FIRING->key));
    return 0;
}

/*
 * What comes before and after addg or casg on an element.
 *
 * An element that they leave as zeros is freed, and another CPU must not then update the freed
 * memory. So updaters count themselves through a gate, and an element is freed only while its gate
 * is shut, which only the last one inside can do.
 */

#define GATE_IS_SHUT (UINT64_C(1) << 32)

enum {
    MOST_WAITS = 1 << 20 /* a few milliseconds; the CPU that shut the gate may be this one */
};

static uint64_t *gate_at(uint64_t gate)
{
    return memory_at(ALIGNED(gate, uint64_t));
}

/* Every array's key has at least two words after its prefix. */
static uint64_t gate_of(uint64_t key)
{
    uint64_t start = key + sizeof(struct ebpf_key_prefix);
    uint64_t hash = (WORD_AT(key) + WORD_AT(start) + 31 * WORD_AT(start + sizeof(uint64_t))) *
                    UINT64_C(0x9e3779b97f4a7c15);

    return offsetof(struct ebpf_control, gates) + (hash >> 32) % EBPF_GATES * sizeof(uint64_t);
}

ENTRY wait_at_gate(uint64_t gate)
{
    for (uint64_t waits = 0; waits < MOST_WAITS; waits++)
        if (*(volatile uint64_t *)gate_at(gate) < GATE_IS_SHUT)
            return true;
    return false;
}

/* Adds an element of zeros, unless there is one. Returns false if there is no room. */
static bool make_element(uint64_t key, uint64_t key_size, uint64_t value_size)
{
    if (look_up(key))
        return true;
    zero_bytes(key + key_size, value_size);

    long rc = bpf_map_update_elem(BOUND(EBPF_ELEMENTS), memory_at(key), memory_at(key + key_size),
                                  BPF_NOEXIST);
    return rc == 0 || rc == -EEXIST;
}

/* Returns whether the update may go ahead. If so, leave_element must follow it. */
ENTRY enter_element(uint64_t slot, uint64_t key_size, uint64_t value_size, uint64_t may_add)
{
    uint64_t key = finish_key(slot, key_size);
    uint64_t gate = gate_of(key);

    if (FIRING->fault)
        return false;
    if ((__sync_fetch_and_add(gate_at(gate), 1) < GATE_IS_SHUT || wait_at_gate(gate)) &&
        (!may_add || make_element(key, key_size, value_size)))
        return true;
    __sync_fetch_and_add(gate_at(gate), UINT64_MAX);
    return count_drop(DROP_DYNAMIC);
}

/* `word` is what the update left. An element of zeros stays if its gate is in use. */
ENTRY leave_element(uint64_t slot, uint64_t key_size, uint64_t value_size, uint64_t word)
{
    uint64_t key = FIRING->key;
    uint64_t gate = gate_of(key);

    if (word || __sync_val_compare_and_swap(gate_at(gate), 1, GATE_IS_SHUT) != 1) {
        __sync_fetch_and_add(gate_at(gate), UINT64_MAX);
        return 0;
    }

    const void *element = look_up(key);

    bpf_probe_read_kernel(memory_at(key + key_size), SIZE(value_size), element);
    if (are_zeros(key + key_size, value_size))
        bpf_map_delete_elem(BOUND(EBPF_ELEMENTS), memory_at(key));
    __sync_fetch_and_add(gate_at(gate), -GATE_IS_SHUT);
    return 0;
}

/* A firing works on a copy of its thread's variables. `size` is the map's, and the copy's. */
ENTRY load_thread(uint64_t slot, uint64_t size)
{
    uint64_t variables = FIRING->regions[REGION_THREAD].offset;

    start_key(slot, THREAD_VARIABLES, true);

    const void *element = look_up(FIRING->key);

    bpf_probe_read_kernel(memory_at(variables), SIZE(size), element);
    return copy_apart(FIRING->thread_copy, variables, size);
}

/* A turn of a loop costs as much as many words, and a string has hundreds. */
ENTRY words_differ(uint64_t left, uint64_t right, uint64_t size)
{
    enum {
        RUN = 32
    };

    for (uint64_t at = 0; at < size;) {
        const uint64_t *first = memory_at(left + at);
        const uint64_t *second = memory_at(right + at);
        uint64_t bits = first[0] ^ second[0];

        at += sizeof(uint64_t);
        if (size - at >= RUN * sizeof(uint64_t)) {
#pragma unroll
            for (int i = 1; i <= RUN; i++) {
                bits |= first[i] ^ second[i];
                __asm__ volatile(""
                                 : "+r"(bits)::"memory"); /* so that no load waits on the stack */
            }
            at += RUN * sizeof(uint64_t);
        }
        if (bits)
            return true;
    }
    return false;
}

/*
 * Takes into the copy what a firing that interrupted this one has changed, for the words that this
 * one has not. `current` is what the map holds now.
 */
ENTRY merge_thread(uint64_t variables, uint64_t original, uint64_t current, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = WORD_AT(current + at);

        if (WORD_AT(variables + at) == WORD_AT(original + at))
            WORD_AT(variables + at) = word;
    }
    return 0;
}

ENTRY store_thread(uint64_t slot, uint64_t size)
{
    uint64_t variables = FIRING->regions[REGION_THREAD].offset;
    uint64_t original = FIRING->thread_copy;
    uint64_t key = FIRING->key;
    uint64_t current = key + sizeof(struct ebpf_key_prefix);

    if (!words_differ(variables, original, size))
        return 0;
    start_key(slot, THREAD_VARIABLES, true);

    const void *element = look_up(key);

    bpf_probe_read_kernel(memory_at(current), SIZE(size), element);
    if (words_differ(current, original, size))
        merge_thread(variables, original, current, size);
    replace_element(key, variables, are_zeros(variables, size));
    return 0;
}

/*
 * The next two do the same for a few words, as most scripts have, with no loop and no other call.
 * The map's values then have EBPF_FEW_THREAD_WORDS, whatever the script needs.
 */

static struct ebpf_key_prefix thread_key(void)
{
    return (struct ebpf_key_prefix){THREAD_VARIABLES, (uint32_t)bpf_get_current_pid_tgid(),
                                    bpf_get_current_task()};
}

struct few_words {
    uint64_t items[EBPF_FEW_THREAD_WORDS];
};

ENTRY load_few(uint64_t slot)
{
    struct ebpf_key_prefix key = thread_key();
    const struct few_words *element = bpf_map_lookup_elem(BOUND(EBPF_ELEMENTS), &key);
    struct few_words words = {0};

    if (element)
        words = *element;
    *(struct few_words *)memory_at(FIRING->regions[REGION_THREAD].offset) = words;
    *(struct few_words *)memory_at(FIRING->thread_copy) = words;
    return 0;
}

ENTRY store_few(uint64_t slot)
{
    struct few_words *variables = memory_at(FIRING->regions[REGION_THREAD].offset);
    const struct few_words *original = memory_at(FIRING->thread_copy);
    uint64_t bits = 0;

#pragma unroll
    for (int i = 0; i < EBPF_FEW_THREAD_WORDS; i++)
        bits |= variables->items[i] ^ original->items[i];
    if (!bits)
        return 0;

    struct ebpf_key_prefix key = thread_key();
    struct few_words *element = bpf_map_lookup_elem(BOUND(EBPF_ELEMENTS), &key);
    struct few_words *to = element ? element : variables;
    long rc = 0;

    bits = 0;
#pragma unroll
    for (int i = 0; i < EBPF_FEW_THREAD_WORDS; i++) {
        if (variables->items[i] != original->items[i])
            to->items[i] = variables->items[i];
        else if (!element)
            to->items[i] = 0;
        bits |= to->items[i];
    }
    if (element && !bits)
        bpf_map_delete_elem(BOUND(EBPF_ELEMENTS), &key);
    else if (!element && bits)
        rc = bpf_map_update_elem(BOUND(EBPF_ELEMENTS), &key, variables, BPF_ANY);
    return rc < 0 ? count_drop(DROP_DYNAMIC) : 0;
}

ENTRY forget_thread(uint64_t task)
{
    struct ebpf_key_prefix key = {THREAD_VARIABLES,
                                  (uint32_t)kernel_word(task + CONTROL->offsets.task_tid), task};

    return (uint64_t)bpf_map_delete_elem(BOUND(EBPF_ELEMENTS), &key);
}

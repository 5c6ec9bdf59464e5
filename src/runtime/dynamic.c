#include "runtime/dynamic.h"

#include <string.h>

#include "runtime/key.h"
#include "runtime/patience.h"
#include "runtime/system.h"

/*
 * Elements are named by their offset in the extent, in units. Past its end, a name's top bits
 * choose a segment. Sizes up to SMALL_UNITS are exact.
 */
enum {
    SEGMENT_SHIFT = 28,
    FIRST_SEGMENT = 2 << 20,
    SERIAL_SHIFT = 16, /* in a key's first word */
    UNIT = 16,
    SMALL_UNITS = 64
};

struct element {
    uint32_t next;
    uint32_t key_words;
    uint32_t value_words; /* those after them are zeros */
    uint32_t size_class;
    uint64_t words[]; /* the key, then the value */
};

struct search {
    struct firing *firing;
    struct dynamic_store *store;
    uint64_t extent_size;
    uint64_t heap_start;
    struct dynamic_chain *chain;
    struct key key;

    /* The result. */
    uint32_t *link;
    uint32_t name;
    struct element *element;
};

static uint32_t size_class_of(uint64_t size)
{
    uint64_t units = (size + UNIT - 1) / UNIT;

    if (units <= SMALL_UNITS)
        return (uint32_t)units;
    return (uint32_t)(SMALL_UNITS + __builtin_clzll(SMALL_UNITS - 1) - __builtin_clzll(units - 1));
}

static uint64_t class_size(uint32_t size_class)
{
    if (size_class <= SMALL_UNITS)
        return (uint64_t)size_class * UNIT;
    return (uint64_t)SMALL_UNITS * UNIT << (size_class - SMALL_UNITS);
}

static uint64_t offset_in_segment(uint64_t name)
{
    return name % (1U << SEGMENT_SHIFT) * UNIT;
}

/* Returns NULL if there is no such segment, or the process cannot map it. */
static const struct pool_buffer *find_segment(const struct search *search, uint64_t index)
{
    const struct environment *environment = search->firing->environment;
    struct pool_buffer *known = (struct pool_buffer *)&environment->heap[index % HEAP_SEGMENTS];

    if (load_acquire(&known->address))
        return known;

    struct pool_buffer found = {.place =
                                    load_acquire(&search->store->segments[index % HEAP_SEGMENTS])};
    if (!pool_has(&environment->layout, found.place) || !pool_bring(environment, &found))
        return NULL;
    store_relaxed(&known->place, found.place);
    if (!compare_and_swap(&known->address, NULL, found.address))
        pool_leave(environment, found, false);
    return known;
}

static struct element *element_in_segment(const struct search *search, uint32_t name, uint64_t size)
{
    const struct pool_buffer *segment = find_segment(search, name >> SEGMENT_SHIFT);

    if (!segment || offset_in_segment(name) + size > pool_size_of(segment->place))
        return NULL;
    return (void *)(segment->address + offset_in_segment(name));
}

/* Returns NULL unless `size` bytes there are inside the heap. */
static inline struct element *element_at(const struct search *search, uint32_t name, uint64_t size)
{
    uint64_t offset = (uint64_t)name * UNIT;

    if (offset < search->heap_start)
        return NULL;
    if (offset + size > search->extent_size)
        return element_in_segment(search, name, size);
    return (void *)((uint8_t *)search->store + offset);
}

static inline uint64_t element_size(const struct search *search, uint64_t value_words)
{
    return sizeof(struct element) + (search->key.count + value_words) * sizeof(uint64_t);
}

/* Each is larger than the last, as far as the pool allows. The lock saves taking two at once. */
static bool add_segment(const struct search *search, uint64_t index)
{
    struct dynamic_store *store = search->store;
    struct firing *firing = search->firing;
    uint64_t last = load_relaxed(&store->segments[index - 1]);
    struct pool_buffer taken;

    if (!patience_lock(&store->growth_lock, firing->environment))
        return false;
    if (!load_acquire(&store->segments[index]) &&
        (pool_take(firing, last, FIRST_SEGMENT, &taken) ||
         pool_take(firing, 0, last ? pool_size_of(last) : 0, &taken))) {
        store_release(&store->segments[index], taken.place);
        pool_leave(firing->environment, taken, false);
    }
    patience_unlock(&store->growth_lock);
    return load_acquire(&store->segments[index]);
}

static uint32_t allocate_in_segments(const struct search *search, uint64_t size)
{
    uint64_t *next = &search->store->next_in_segments;

    while (firing_layout(search->firing)->heap_grows) {
        uint64_t name = load_acquire(next);
        uint64_t index = name >> SEGMENT_SHIFT;
        const struct pool_buffer *segment = index ? find_segment(search, index) : NULL;

        if (segment && offset_in_segment(name) + size <= pool_size_of(segment->place)) {
            if (compare_and_swap(next, name, name + size / UNIT))
                return (uint32_t)name;
        } else if ((index && !segment) || index + 1 >= HEAP_SEGMENTS ||
                   !add_segment(search, index + 1)) {
            break;
        } else {
            (void)compare_and_swap(next, name, (index + 1) << SEGMENT_SHIFT);
        }
    }
    return 0;
}

static uint32_t allocate_shared(const struct search *search, uint32_t size_class)
{
    struct dynamic_store *store = search->store;
    uint64_t *list = &store->free_lists[size_class];
    uint64_t size = class_size(size_class);

    /* Each retry means that another thread has succeeded. */
    for (;;) {
        uint64_t top = load_acquire(list);
        struct element *element = element_at(search, (uint32_t)top, size);

        if (!element)
            break;
        if (compare_and_swap(list, top, ((top >> 32) + 1) << 32 | load_relaxed(&element->next)))
            return (uint32_t)top;
    }
    for (;;) {
        uint64_t used = load_relaxed(&store->heap_used);

        if (used > search->extent_size || search->heap_start + used + size > search->extent_size)
            return allocate_in_segments(search, size);
        if (compare_and_swap(&store->heap_used, used, used + size))
            return (uint32_t)((search->heap_start + used) / UNIT);
    }
}

static inline uint32_t allocate(const struct search *search, uint32_t size_class)
{
    uint32_t name = search->firing->spare_element;
    const struct element *spare = element_at(search, name, sizeof(*spare));

    if (!spare || spare->size_class != size_class)
        return allocate_shared(search, size_class);
    search->firing->spare_element = 0;
    return name;
}

/* The element becomes the thread's spare one, and the spare before it goes to the shared list. */
static inline void remove_found(const struct search *search)
{
    uint32_t name = search->firing->spare_element;
    struct element *spare = element_at(search, name, sizeof(*spare));

    store_relaxed(search->link, search->element->next);
    search->firing->spare_element = search->name;
    if (!spare)
        return;

    uint64_t *list =
        &search->store->free_lists[load_relaxed(&spare->size_class) % DYNAMIC_SIZE_CLASSES];
    uint64_t top;

    do {
        top = load_relaxed(list);
        store_relaxed(&spare->next, (uint32_t)top);
    } while (!compare_and_swap(list, top, ((top >> 32) + 1) << 32 | name));
}

/* Returns false if the chain leads where this process cannot follow. */
static inline bool walk_chain(struct search *search)
{
    search->link = &search->chain->first;
    for (uint64_t steps = search->extent_size / UNIT; steps; steps--) {
        uint32_t name = load_relaxed(search->link);
        struct element *element = element_at(search, name, sizeof(*element));

        if (!element)
            return !name;
        if (element->key_words == search->key.count &&
            element_at(search, name, element_size(search, 0)) &&
            key_equals(&search->key, element->words)) {
            search->name = name;
            search->element = element;
            return true;
        }
        search->link = &element->next;
    }
    return false;
}

static inline bool make_key(struct firing *firing, uint32_t variable, const uint64_t *operands,
                            struct key *key)
{
    const struct image_variable *about = &firing->probe->image->variables[variable];

    *key = key_start(firing);
    key_add_word(key,
                 (about->region == REGION_THREAD ? firing->serial << SERIAL_SHIFT : 0) | variable);
    for (uint32_t i = 0; i < about->keys.count; i++) {
        const struct image_field *field = &about->keys.items[i];
        struct key longer = *key;

        if (field->encoding == ENCODE_INTEGER)
            key_add_word(key, operands[i] & UINT64_MAX >> (64 - 8 * field->size));
        else if (key_add_memory(firing, &longer, field, operands[i]))
            *key = longer;
        else
            return false;
    }
    return true;
}

static inline void start_search(struct firing *firing, struct search *search)
{
    const struct layout *layout = firing_layout(firing);
    uint64_t chains_end =
        sizeof(struct dynamic_store) + layout->dynamic_buckets * sizeof(struct dynamic_chain);

    search->firing = firing;
    search->store = (void *)firing_shared_part(firing, layout->dynamic);
    search->extent_size = layout->dynamic.size;
    search->heap_start = (chains_end + UNIT - 1) / UNIT * UNIT;
    search->element = NULL;
    search->name = 0;
}

/* On success the chain is locked. With `may_add` false, an empty chain is a failure. */
__attribute__((always_inline)) static inline bool find(struct firing *firing, uint32_t variable,
                                                       const uint64_t *operands, bool may_add,
                                                       struct search *search)
{
    const struct layout *layout = firing_layout(firing);

    start_search(firing, search);
    if (!make_key(firing, variable, operands, &search->key))
        return false;
    search->chain =
        &search->store->chains[(search->key.hash >> 32) * layout->dynamic_buckets >> 32];
    if (!may_add && !load_acquire(&search->chain->first))
        return false;
    if (!patience_lock(&search->chain->lock, firing->environment)) {
        firing_drop(firing, DROP_DYNAMIC);
        return false;
    }
    if (walk_chain(search))
        return true;
    patience_unlock(&search->chain->lock);
    firing_drop(firing, DROP_DYNAMIC);
    return false;
}

/* Returns how many words of the found element's value there are to read. */
static inline uint64_t words_held(const struct search *search)
{
    uint64_t count = search->element ? load_relaxed(&search->element->value_words) : 0;

    return count && element_at(search, search->name, element_size(search, count)) ? count : 0;
}

/* Returns where the value goes, or NULL after counting a drop. The old one then stays. */
static inline uint64_t *make_room(const struct search *search, uint64_t value_words)
{
    uint64_t size = element_size(search, value_words);
    uint32_t size_class = size_class_of(size);
    bool fits = search->element && search->element->size_class >= size_class;
    uint32_t name = fits ? search->name : allocate(search, size_class);
    struct element *element = element_at(search, name, size);

    if (!element) {
        firing_drop(search->firing, DROP_DYNAMIC);
        return NULL;
    }
    element->value_words = (uint32_t)value_words;
    if (fits)
        return element->words + search->key.count;
    element->key_words = (uint32_t)search->key.count;
    element->size_class = size_class;
    for (uint64_t i = 0; i < search->key.count; i++)
        element->words[i] = search->key.words[i];

    /* The chain never looks empty meanwhile, since a reader takes that for an answer. */
    store_relaxed(&element->next, search->element ? search->element->next : 0);
    if (search->element) {
        search->element->next = name;
        remove_found(search);
    } else {
        store_relaxed(search->link, name);
    }
    return element->words + search->key.count;
}

uint64_t dynamic_load_integer(struct firing *firing, uint32_t variable, const uint64_t *operands)
{
    struct search search;

    if (!find(firing, variable, operands, false, &search))
        return 0;

    uint64_t value = words_held(&search) ? search.element->words[search.key.count] : 0;

    patience_unlock(&search.chain->lock);
    return value;
}

void dynamic_store_integer(struct firing *firing, uint32_t variable, const uint64_t *operands,
                           uint64_t value)
{
    struct search search;

    if (!find(firing, variable, operands, value != 0, &search))
        return;

    uint64_t *place = value ? make_room(&search, 1) : NULL;

    if (place)
        *place = value;
    else if (!value && search.element)
        remove_found(&search);
    patience_unlock(&search.chain->lock);
}

/* Sets one word of the found element, which holds `held`, and drops the zeros at its end. */
static void set_word(const struct search *search, uint64_t held, uint64_t index, uint64_t word)
{
    /* If the element moves, its old place becomes this thread's spare one, and stays as it is. */
    const uint64_t *old = held ? search->element->words + search->key.count : NULL;
    uint64_t count = held > index ? held : index + 1;

    while (count > 0 && !(count - 1 == index ? word : count <= held && old[count - 1]))
        count--;
    if (!count) {
        if (search->element)
            remove_found(search);
        return;
    }

    uint64_t *words = make_room(search, count);

    for (uint64_t i = words == old ? held : 0; words && i < count; i++)
        words[i] = i < held ? old[i] : 0;
    if (words && index < count)
        words[index] = word;
}

uint64_t dynamic_update(struct firing *firing, uint32_t variable, const uint64_t *operands,
                        const struct word_update *update)
{
    struct search search;

    if (!find(firing, variable, operands, true, &search))
        return update->expected;

    uint64_t held = words_held(&search);
    uint64_t old =
        update->index < held ? search.element->words[search.key.count + update->index] : 0;
    uint64_t word = (update->adds ? old + update->value : update->value) & update->mask;

    if (word != old && (update->adds || old == (update->expected & update->mask)))
        set_word(&search, held, update->index, word);
    patience_unlock(&search.chain->lock);
    return old;
}

uint32_t dynamic_load(struct firing *firing, uint32_t variable, const uint64_t *operands,
                      void *value)
{
    uint64_t wanted = firing->probe->image->variables[variable].value.size;
    struct search search;

    if (!find(firing, variable, operands, false, &search))
        return 0;

    uint64_t size = words_held(&search) * sizeof(uint64_t);

    size = size < wanted ? size : wanted;
    if (size)
        memcpy(value, search.element->words + search.key.count, size);
    patience_unlock(&search.chain->lock);
    return (uint32_t)size;
}

void dynamic_store(struct firing *firing, uint32_t variable, const uint64_t *operands,
                   const void *value, uint32_t size)
{
    struct search search;

    if (!find(firing, variable, operands, size != 0, &search))
        return;

    uint64_t *place = size ? make_room(&search, key_words(size)) : NULL;

    if (place) {
        place[key_words(size) - 1] = 0;
        memcpy(place, value, size);
    } else if (!size && search.element) {
        remove_found(&search);
    }
    patience_unlock(&search.chain->lock);
}

static void sweep_chain(struct search *search, bool (*has_ended)(void *context, uint64_t serial),
                        void *context)
{
    search->link = &search->chain->first;
    for (uint64_t steps = search->extent_size / UNIT; steps; steps--) {
        search->name = load_relaxed(search->link);
        search->element =
            element_at(search, search->name, sizeof(struct element) + sizeof(uint64_t));
        if (!search->element)
            return;

        uint64_t serial = load_relaxed(&search->element->words[0]) >> SERIAL_SHIFT;
        if (serial && has_ended(context, serial))
            remove_found(search);
        else
            search->link = &search->element->next;
    }
}

void dynamic_sweep(struct firing *firing, bool (*has_ended)(void *context, uint64_t serial),
                   void *context)
{
    struct search search;

    start_search(firing, &search);
    for (uint32_t i = 0; i < firing_layout(firing)->dynamic_buckets; i++) {
        search.chain = &search.store->chains[i];
        if (!load_relaxed(&search.chain->first))
            continue;
        if (!patience_lock(&search.chain->lock, firing->environment))
            return;
        sweep_chain(&search, has_ended, context);
        patience_unlock(&search.chain->lock);
    }
}

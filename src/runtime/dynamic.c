#include "runtime/dynamic.h"

#include <string.h>

#include "runtime/key.h"
#include "runtime/patience.h"
#include "runtime/system.h"

/* Elements are named by their offset in the extent, in units. Sizes up to SMALL_UNITS are exact. */
enum {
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

/* Returns NULL unless `size` bytes there are inside the heap. */
static inline struct element *element_at(const struct search *search, uint32_t name, uint64_t size)
{
    uint64_t offset = (uint64_t)name * UNIT;

    if (offset < search->heap_start || offset + size > search->extent_size)
        return NULL;
    return (void *)((uint8_t *)search->store + offset);
}

static inline uint64_t element_size(const struct search *search, uint64_t value_words)
{
    return sizeof(struct element) + (search->key.count + value_words) * sizeof(uint64_t);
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
            return 0;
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

static inline void walk_chain(struct search *search)
{
    search->link = &search->chain->first;
    for (uint64_t steps = search->extent_size / UNIT; steps; steps--) {
        uint32_t name = load_relaxed(search->link);
        struct element *element = element_at(search, name, sizeof(*element));

        if (!element)
            return;
        if (element->key_words == search->key.count &&
            element_at(search, name, element_size(search, 0)) &&
            key_equals(&search->key, element->words)) {
            search->name = name;
            search->element = element;
            return;
        }
        search->link = &element->next;
    }
}

static inline bool make_key(struct firing *firing, uint32_t variable, const uint64_t *operands,
                            struct key *key)
{
    const struct image_variable *about = &firing->probe->image->variables[variable];

    *key = key_start(firing);
    key_add_word(key, (about->region == REGION_THREAD ? firing->serial << 16 : 0) | variable);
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

/* On success the chain is locked. With `may_add` false, an empty chain is a failure. */
__attribute__((always_inline)) static inline bool find(struct firing *firing, uint32_t variable,
                                                       const uint64_t *operands, bool may_add,
                                                       struct search *search)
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
    walk_chain(search);
    return true;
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

#include "engine/matcher.h"

#include <string.h>

#include "base/map.h"
#include "engine/verify.h"
#include "symbols/object.h"

/* An object of the first process that a file's probes refer to. */
struct dependency {
    const struct object *object;
    bool is_fixed; /* a clause holds an address in it; otherwise only a site lies there */
};

/* What the script matched in one object. */
struct matched_file {
    struct matched_file *next;   /* with the same key */
    const struct object *object; /* NULL once it is known to have no probe */
    VECTOR(const struct probe *) probes;
    VECTOR(struct dependency) dependencies;
};

struct matcher {
    struct catalog *catalog;
    struct script *script;
    struct map by_key;
    struct text key;
    VECTOR(struct matched_file *) files;
    VECTOR(struct space *) spaces; /* retained, as probes point at them */

    /* Since the script was last matched. */
    struct map offered_objects; /* to their files */
    size_t first_offered_file;
    size_t first_offered_space;

    size_t indexed_enablings;
    size_t verified_objects;
};

int matcher_create(struct catalog *catalog, struct matcher **out, struct error *err)
{
    *out = calloc(1, sizeof(**out));
    if (!*out)
        return error_no_memory(err);
    (*out)->catalog = catalog;
    return 0;
}

void matcher_destroy(struct matcher *matcher)
{
    if (!matcher)
        return;
    for (size_t i = 0; i < matcher->files.count; i++) {
        vector_release(&matcher->files.items[i]->probes);
        vector_release(&matcher->files.items[i]->dependencies);
        free(matcher->files.items[i]);
    }
    for (size_t i = 0; i < matcher->spaces.count; i++)
        space_destroy(matcher->spaces.items[i]);
    vector_release(&matcher->files);
    vector_release(&matcher->spaces);
    map_release(&matcher->by_key);
    map_release(&matcher->offered_objects);
    text_release(&matcher->key);
    free(matcher);
}

/* The key has all that a description can tell apart. dlmopen may map a file several times. */
static const struct text *make_key(struct matcher *matcher, const struct target *target,
                                   const struct object *object)
{
    int numbers[] = {target_named_pid(target), object->is_executable, 0};

    for (size_t i = 0; i < object->index; i++) {
        const struct object *earlier = space_object(target_space(target), i);

        numbers[2] += !earlier->is_gone && object_is_same_file(earlier, object);
    }
    matcher->key.length = 0;
    text_append(&matcher->key, numbers, sizeof(numbers));
    text_append(&matcher->key, object->path, strlen(object->path) + 1);
    object_append_identity(object, &matcher->key);
    return &matcher->key;
}

/* Where a process has the file that another process has as `object`; or NULL. */
static const struct object *find_counterpart(const struct space *space, const struct object *object)
{
    for (size_t i = 0; i < space_object_count(space); i++)
        if (!space_object(space, i)->is_gone && object_is_same_file(space_object(space, i), object))
            return space_object(space, i);
    return NULL;
}

static bool suits(const struct matched_file *file, const struct space *space,
                  const struct object *object)
{
    for (size_t i = 0; i < file->dependencies.count; i++) {
        const struct dependency *needed = &file->dependencies.items[i];
        const struct object *found =
            needed->object == file->object ? object : find_counterpart(space, needed->object);

        if (!found || (needed->is_fixed && found->bias != needed->object->bias))
            return false;
    }
    return true;
}

static const struct matched_file *find_file(struct matcher *matcher, const struct target *target,
                                            const struct object *object)
{
    const struct text *key = make_key(matcher, target, object);
    const struct matched_file *found = NULL;

    for (const struct matched_file *file = map_get(&matcher->by_key, key->data, key->length); file;
         file = file->next) {
        if (file->object == object)
            return file;
        if (suits(file, target_space(target), object))
            found = file;
    }
    return found;
}

/* Follows find_file, whose key it uses. */
static int add_file(struct matcher *matcher, const struct object *object)
{
    const struct text *key = &matcher->key;
    struct matched_file *file = key->failed ? NULL : calloc(1, sizeof(*file));
    uintptr_t address = (uintptr_t)object;

    if (!file || vector_push(&matcher->files, file) < 0) {
        free(file);
        return -ENOMEM;
    }
    file->object = object;
    file->next = map_get(&matcher->by_key, key->data, key->length);
    return map_put(&matcher->by_key, key->data, key->length, file)
               ?: map_put(&matcher->offered_objects, &address, sizeof(address), file);
}

static struct matched_file *offered_file(const struct matcher *matcher, const struct object *object)
{
    uintptr_t address = (uintptr_t)object;

    return map_get(&matcher->offered_objects, &address, sizeof(address));
}

static bool is_offered(void *matcher, const struct object *object)
{
    return offered_file(matcher, object) != NULL;
}

int matcher_offer(struct matcher *matcher, const struct target *target, struct error *err)
{
    struct space *space = target_space(target);
    size_t known = matcher->files.count;

    for (size_t i = target_first_new_object(target); i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);

        if (!object->is_gone && !find_file(matcher, target, object) &&
            add_file(matcher, object) < 0)
            return error_no_memory(err);
    }
    if (matcher->files.count == known)
        return 0;
    if (vector_push(&matcher->spaces, space) < 0)
        return error_no_memory(err);
    return catalog_offer(matcher->catalog,
                         (struct offered_process){space_retain(space), target_named_pid(target),
                                                  is_offered, matcher},
                         err);
}

static int add_dependency(struct matched_file *file, const struct space *space, uint64_t address,
                          bool is_fixed)
{
    const struct object *object = space_object_at(space, address);

    if (!object || (object == file->object && !is_fixed))
        return 0;
    for (size_t i = 0; i < file->dependencies.count; i++) {
        if (file->dependencies.items[i].object == object) {
            file->dependencies.items[i].is_fixed |= is_fixed;
            return 0;
        }
    }
    object_keep(object);
    return vector_push(&file->dependencies, (struct dependency){object, is_fixed});
}

/* The function that an IFUNC chooses may be in another object, such as the vDSO. */
static int index_enabling(struct matcher *matcher, const struct enabling *enabling)
{
    const struct probe *probe = enabling->probe;
    struct matched_file *file = probe->space ? offered_file(matcher, probe->object) : NULL;
    int rc = file ? vector_push(&file->probes, probe) : 0;

    for (size_t i = 0; file && rc == 0 && i < probe->address_count; i++)
        if (probe->addresses[i] - file->object->start >= file->object->end - file->object->start)
            rc = add_dependency(file, probe->space, probe->addresses[i], false);
    for (size_t i = 0; file && rc == 0 && i < enabling->object->integer_count; i++)
        rc = add_dependency(file, probe->space, enabling->object->integers[i], true);
    return rc;
}

/* The catalog keeps every probe that it has made, enabled or not, and each points at its object. */
static void withdraw_offers(struct matcher *matcher, bool keeps_spaces)
{
    size_t kept = matcher->first_offered_space;

    for (size_t i = matcher->first_offered_file; i < matcher->files.count; i++)
        if (!matcher->files.items[i]->probes.count)
            matcher->files.items[i]->object = NULL;
    for (size_t i = kept; i < matcher->spaces.count; i++) {
        struct space *space = matcher->spaces.items[i];

        if (catalog_remove_process(matcher->catalog, space) || keeps_spaces)
            matcher->spaces.items[kept++] = space;
        else
            space_destroy(space);
    }
    matcher->spaces.count = matcher->first_offered_space = kept;
    matcher->first_offered_file = matcher->files.count;
    map_release(&matcher->offered_objects);
    matcher->offered_objects = (struct map){0};
}

static int index_enablings(struct matcher *matcher, struct error *err)
{
    size_t count;
    const struct enabling *enablings = script_enablings(matcher->script, &count);
    int rc = 0;

    while (rc == 0 && matcher->indexed_enablings < count)
        rc = index_enabling(matcher, &enablings[matcher->indexed_enablings++]);
    return rc < 0 ? error_no_memory(err) : 0;
}

/* A script may have types from any process that it was compiled with, so those spaces all stay. */
int matcher_start(struct matcher *matcher, struct script *script, struct error *err)
{
    matcher->script = script;
    matcher->verified_objects = script_program(script)->objects.count;

    int rc = index_enablings(matcher, err);

    withdraw_offers(matcher, true);
    return rc;
}

static int match_offered(struct matcher *matcher, struct error *err)
{
    const struct dif_program *program = script_program(matcher->script);
    int rc = script_rematch(matcher->script, err);

    if (rc == 0 && matcher->verified_objects < program->objects.count)
        rc = engine_verify(program, matcher->verified_objects, err);
    if (rc < 0)
        return rc;
    matcher->verified_objects = program->objects.count;
    return index_enablings(matcher, err);
}

struct move {
    const struct matched_file *file;
    const struct space *space;
    const struct object *object;
};

static uint64_t move_address(void *context, uint64_t address)
{
    const struct move *move = context;
    const struct object *from = move->file->object;

    if (address >= from->start && address < from->end)
        return address - from->bias + move->object->bias;
    for (size_t i = 0; i < move->file->dependencies.count; i++) {
        from = move->file->dependencies.items[i].object;
        if (address >= from->start && address < from->end)
            return address - from->bias + find_counterpart(move->space, from)->bias;
    }
    return address;
}

static int place_file(struct placement *placement, const struct matched_file *file,
                      struct space *space, const struct object *object)
{
    struct move move = {file, space, object};

    for (size_t i = 0; i < file->probes.count; i++) {
        const struct probe *probe = file->probes.items[i];

        if (object != file->object)
            probe = probe_relocate(probe, space, object, move_address, &move, &placement->copies);
        if (!probe || vector_push(&placement->probes, probe) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t first = (*(const struct probe *const *)left)->id;
    uint32_t second = (*(const struct probe *const *)right)->id;

    return (first > second) - (first < second);
}

/* A probe has been listed once for each of its clauses. */
static void sort_and_remove_repeats(struct placement *placement)
{
    const struct probe **probes = placement->probes.items;
    size_t kept = 1;

    qsort((void *)probes, placement->probes.count, sizeof(const struct probe *), compare_ids);
    for (size_t i = 1; i < placement->probes.count; i++)
        if (probes[i]->id != probes[kept - 1]->id)
            probes[kept++] = probes[i];
    placement->probes.count = kept;
}

int matcher_place(struct matcher *matcher, const struct target *target, struct placement *out,
                  struct error *err)
{
    struct space *space = target_space(target);

    *out = (struct placement){0};
    if (target_stage(target) == TARGET_LOADING)
        return 0;

    int rc = matcher_offer(matcher, target, err);

    if (rc == 0 && matcher->first_offered_file < matcher->files.count)
        rc = match_offered(matcher, err);
    withdraw_offers(matcher, false);
    for (size_t i = target_first_new_object(target); rc == 0 && i < space_object_count(space);
         i++) {
        const struct object *object = space_object(space, i);
        const struct matched_file *file =
            object->is_gone ? NULL : find_file(matcher, target, object);

        if (file && place_file(out, file, space, object) < 0)
            rc = error_no_memory(err);
    }
    if (out->probes.count)
        sort_and_remove_repeats(out);
    return rc;
}

void placement_release(struct placement *placement)
{
    vector_release(&placement->probes);
    arena_release(&placement->copies);
}

const struct probe *placement_find(const struct placement *placement, uint32_t id)
{
    const struct probe wanted = {.id = id};
    const struct probe *key = &wanted;
    const struct probe *const *found =
        placement->probes.count
            ? (const struct probe *const *)bsearch(
                  (const void *)&key, (const void *)placement->probes.items,
                  placement->probes.count, sizeof(const struct probe *), compare_ids)
            : NULL;

    return found ? *found : NULL;
}

#include "symbols/space.h"

#include <string.h>

#include "arch/arch.h"
#include "symbols/file_space.h"
#include "symbols/kallsyms.h"
#include "symbols/perf_map.h"
#include "symbols/process.h"
#include "symbols/tables.h"

struct space {
    struct process process;
    VECTOR(struct object *) objects;
    const struct kallsyms *kernel;
    struct file_cache *files;
    struct perf_map *perf_map; /* may be NULL */
    size_t retentions;
    bool is_closed;
    bool is_file;
};

struct owned_object {
    struct object object;
    struct object_tables tables;
    char *path;
    struct segment *segments;
};

static void object_destroy(struct object *object)
{
    struct object_tables *tables = object->tables;

    if (tables->debuginfo.state)
        tables->debuginfo.destroy(tables->debuginfo.state);
    map_release(&tables->demangled);
    vector_release(&tables->slots);
    vector_release(&tables->frames);
    vector_release(&tables->symbols);
    arena_release(&tables->arena);
    elf_file_close(&tables->mini_elf);
    elf_file_close(&tables->debug_elf);
    if (tables->file->namer == object)
        tables->file->namer = NULL;
    shared_file_release(tables->file);
    free(((struct owned_object *)object)->path);
    free(((struct owned_object *)object)->segments);
    free(object);
}

static int list_segments(struct object *object)
{
    const struct elf_file *elf = &object->tables->elf;
    struct segment *segments = calloc(elf->header_count + 1, sizeof(*segments));

    if (!segments)
        return -ENOMEM;
    object->segments = ((struct owned_object *)object)->segments = segments;
    object->start = UINT64_MAX;
    for (size_t i = 0; i < elf->header_count; i++) {
        const Elf64_Phdr *header = &elf->headers[i];
        struct segment segment = {
            .start = object->bias + header->p_vaddr,
            .end = object->bias + header->p_vaddr + header->p_memsz,
            .executable = header->p_flags & PF_X,
            .writable = header->p_flags & PF_W,
        };

        if (header->p_type != PT_LOAD)
            continue;
        segments[object->segment_count++] = segment;
        if (segment.start < object->start)
            object->start = segment.start;
        if (segment.end > object->end)
            object->end = segment.end;
    }
    return 0;
}

static const char *find_soname(const struct elf_file *elf)
{
    uint64_t offset = elf_file_dynamic_value(elf, DT_SONAME);

    return offset ? bytes_string(elf_file_dynamic_table(elf, DT_STRTAB, 1), offset) : NULL;
}

static void name_object(struct object *object)
{
    const char *soname = find_soname(&object->tables->elf);

    object->name = basename(soname && !object->is_executable ? soname : object->path);
}

static bool is_go(const struct elf_file *elf)
{
    return elf_file_section(elf, ".go.buildinfo") || elf_file_section(elf, ".gopclntab") ||
           elf_file_section(elf, ".note.go.buildid");
}

static void identify(struct object *object, const struct process *process)
{
    const struct elf_file *elf = &object->tables->elf;
    const char *soname = find_soname(elf);
    bool was_run = object_segment_at(object, process->program_headers) != NULL;

    /* When the loader itself is run, it is the loader that maps the executable. */
    if (process->loader_base) {
        object->is_loader = object->bias == process->loader_base;
        object->is_executable = was_run;
    } else {
        object->is_loader = was_run && soname;
        object->is_executable = !soname && (was_run || elf_file_header(elf, PT_INTERP));
    }
    object->is_vdso = object->tables->file->inode == 0;
    object->is_go = is_go(elf);
    name_object(object);
}

/* Appends an object that is like `model` but for its tables. Takes one use of the file. */
static struct object *append_object(struct space *space, const struct object *model,
                                    struct shared_file *file)
{
    struct owned_object *owned = calloc(1, sizeof(*owned));

    if (!owned) {
        shared_file_release(file);
        return NULL;
    }

    struct object *object = &owned->object;

    *object = *model;
    object->tables = &owned->tables;
    object->segment_count = 0;
    owned->tables.space = space;
    owned->tables.file = file;
    owned->tables.elf = file->elf;
    owned->tables.exports = symtab_dynamic(&owned->tables.elf);
    owned->tables.was_announced = model->is_gone;
    object->path = owned->path = strdup(model->path);
    if (!object->path || list_segments(object) < 0 || vector_push(&space->objects, object) < 0) {
        object_destroy(object);
        return NULL;
    }
    name_object(object);
    return object;
}

/* Does nothing for a mapping that is not of an ELF object. Returns 0 or -ENOMEM. */
static int add_object(struct space *space, const struct mapping *mapping)
{
    struct object model = {.path = mapping->path};
    struct shared_file *file;
    int rc = process_open_file(&space->process, mapping, space->files, &file, &model.bias);

    if (rc < 0)
        return rc == -ENOMEM ? rc : 0;

    struct object *object = append_object(space, &model, file);

    if (!object)
        return -ENOMEM;
    identify(object, &space->process);
    return 0;
}

static bool mapping_shows(const struct mapping *mapping, const struct object *object)
{
    const struct elf_file *elf = &object->tables->elf;

    if (mapping->inode != object->tables->file->inode ||
        mapping->device != object->tables->file->device)
        return false;
    for (size_t i = 0; i < elf->header_count; i++) {
        const Elf64_Phdr *header = &elf->headers[i];

        if (header->p_type == PT_LOAD &&
            mapping->start - mapping->offset == object->bias + header->p_vaddr - header->p_offset)
            return true;
    }
    return false;
}

static bool is_still_mapped(const struct process *process, const struct object *object)
{
    for (size_t i = 0; i < process->mappings.count; i++) {
        if (mapping_shows(&process->mappings.items[i], object))
            return true;
    }
    return false;
}

static bool is_known(const struct space *space, const struct mapping *mapping)
{
    for (size_t i = 0; i < space->objects.count; i++) {
        if (!space->objects.items[i]->is_gone && mapping_shows(mapping, space->objects.items[i]))
            return true;
    }
    return false;
}

/* Near to the loader's order of search: libraries are mapped from high addresses downwards. */
static int compare_objects(const void *left, const void *right)
{
    const struct object *a = *(struct object *const *)left;
    const struct object *b = *(struct object *const *)right;
    int a_rank = 2 * a->is_vdso + a->is_loader - a->is_executable;
    int b_rank = 2 * b->is_vdso + b->is_loader - b->is_executable;

    if (a_rank != b_rank)
        return a_rank - b_rank;
    return (a->start < b->start) - (a->start > b->start);
}

static int read_objects(struct space *space, struct error *err)
{
    const struct process *process = &space->process;
    size_t old_count = space->objects.count;
    int rc = process_snapshot(&space->process, err);

    if (rc < 0 || process->mappings.count == 0)
        return rc;
    for (size_t i = 0; i < old_count; i++) {
        if (!space->objects.items[i]->is_gone)
            space->objects.items[i]->is_gone = !is_still_mapped(process, space->objects.items[i]);
    }
    for (size_t i = 0; rc == 0 && i < process->mappings.count; i++) {
        const struct mapping *mapping = &process->mappings.items[i];

        if (mapping->executable && !is_known(space, mapping))
            rc = add_object(space, mapping);
    }
    if (space->objects.count > old_count)
        qsort((void *)(space->objects.items + old_count), space->objects.count - old_count,
              sizeof(struct object *), compare_objects);
    for (size_t i = old_count; i < space->objects.count; i++)
        space->objects.items[i]->index = i;
    return rc < 0 ? error_no_memory(err) : 0;
}

int space_refresh(struct space *space, struct error *err)
{
    int rc = space->is_closed ? 0 : read_objects(space, err);

    vector_release(&space->process.mappings);
    text_release(&space->process.maps);
    return rc;
}

const struct object *space_next_unloaded(struct space *space)
{
    for (size_t i = 0; i < space->objects.count; i++) {
        const struct object *object = space->objects.items[i];

        if (object->is_gone && !object->tables->was_announced) {
            object->tables->was_announced = true;
            return object;
        }
    }
    return NULL;
}

static bool is_replaced(const struct space *space, size_t index)
{
    const struct object *object = space->objects.items[index];

    if (!object->tables->was_announced || object->tables->keepers)
        return false;
    for (size_t i = index + 1; i < space->objects.count; i++)
        if (space->objects.items[i]->start < object->end &&
            object->start < space->objects.items[i]->end)
            return true;
    return false;
}

void space_drop_replaced(struct space *space, size_t *boundary)
{
    size_t old_boundary = *boundary;
    size_t kept = 0;

    for (size_t i = 0; i < space->objects.count; i++) {
        struct object *object = space->objects.items[i];

        if (is_replaced(space, i)) {
            *boundary -= i < old_boundary;
            object_destroy(object);
            continue;
        }
        object->index = kept;
        space->objects.items[kept++] = object;
    }
    space->objects.count = kept;
}

void object_keep(const struct object *object)
{
    object->tables->keepers++;
}

void object_let_go(const struct object *object)
{
    object->tables->keepers--;
}

bool object_is_same_file(const struct object *left, const struct object *right)
{
    const struct text *one = &left->tables->file->identity;
    const struct text *other = &right->tables->file->identity;

    return one->length == other->length && memcmp(one->data, other->data, one->length) == 0;
}

void object_append_identity(const struct object *object, struct text *out)
{
    text_append(out, object->tables->file->identity.data, object->tables->file->identity.length);
}

struct space *space_fork(const struct space *parent, int pid)
{
    struct space *space = malloc(sizeof(*space));

    if (!space)
        return NULL;
    *space = (struct space){.process = {.pid = pid, .memory = -1}, .files = parent->files};
    for (size_t i = 0; i < parent->objects.count; i++) {
        const struct object *object = parent->objects.items[i];

        object->tables->file->users++;
        if (!append_object(space, object, object->tables->file)) {
            space_destroy(space);
            return NULL;
        }
    }
    space->perf_map = perf_map_create(pid);
    return space;
}

struct space *space_retain(struct space *space)
{
    space->retentions++;
    return space;
}

int space_create(int pid, struct space **out, struct error *err)
{
    return space_create_cached(pid, NULL, out, err);
}

int space_create_cached(int pid, struct file_cache *files, struct space **out, struct error *err)
{
    struct space *space = calloc(1, sizeof(*space));
    int rc;

    if (!space)
        return error_no_memory(err);
    space->process = (struct process){.pid = pid, .memory = -1};
    space->files = files;
    rc = space_refresh(space, err);
    if (rc == 0 && space->process.memory < 0)
        rc = error_set(err, -ESRCH, "process %d has ended, or is a kernel thread", pid);
    if (rc < 0) {
        space_destroy(space);
        return rc;
    }
    space->perf_map = perf_map_create(pid);
    *out = space;
    return 0;
}

/* Returns false for a file with no code. */
static bool place_file(const struct elf_file *elf, struct object *model)
{
    const Elf64_Ehdr *header = (const void *)elf->file.data;

    for (size_t i = 0; i < elf->header_count; i++) {
        const Elf64_Phdr *code = &elf->headers[i];

        if (code->p_type != PT_LOAD || !(code->p_flags & PF_X))
            continue;
        if (header->e_type == ET_DYN)
            model->bias = SPACE_FILE_BASE + code->p_offset - code->p_vaddr;
        model->is_executable =
            !find_soname(elf) && (header->e_type == ET_EXEC || elf_file_header(elf, PT_INTERP));
        return header->e_machine == ARCH_ELF_MACHINE;
    }
    return false;
}

int space_of_file(const char *source, const char *path, struct space **out)
{
    struct shared_file *file = calloc(1, sizeof(*file));
    struct space *space = calloc(1, sizeof(*space));
    struct object model = {.path = path};
    struct stat status;
    int rc = file && space ? elf_file_open(&file->elf, source, &status) : -ENOMEM;

    if (rc == 0 && !place_file(&file->elf, &model)) {
        elf_file_close(&file->elf);
        rc = -ENOEXEC;
    }
    if (rc < 0) {
        free(file);
        free(space);
        return rc;
    }
    file->users = 1;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    text_append(&file->identity, &status, sizeof(status));
    *space = (struct space){.process.memory = -1, .is_closed = true, .is_file = true};
    model.is_go = is_go(&file->elf);
    if (!append_object(space, &model, file) || file->identity.failed) {
        space_destroy(space);
        return -ENOMEM;
    }
    *out = space;
    return 0;
}

bool space_is_file(const struct space *space)
{
    return space->is_file;
}

struct space *space_of_kernel(const struct kallsyms *symbols)
{
    struct space *space = calloc(1, sizeof(*space));

    if (space)
        *space = (struct space){.process.memory = -1, .kernel = symbols};
    return space;
}

void space_destroy(struct space *space)
{
    if (!space || space->retentions-- > 0)
        return;
    for (size_t i = 0; i < space->objects.count; i++)
        object_destroy(space->objects.items[i]);
    vector_release(&space->objects);
    perf_map_destroy(space->perf_map);
    process_release(&space->process);
    free(space);
}

void space_close(struct space *space)
{
    space->is_closed = true;
    process_release(&space->process);
}

int space_pid(const struct space *space)
{
    return space->process.pid;
}

size_t space_object_count(const struct space *space)
{
    return space->objects.count;
}

const struct object *space_object(const struct space *space, size_t index)
{
    return space->objects.items[index];
}

/* Of several objects that have been at one address, only the latest can still be there. */
const struct object *space_object_at(const struct space *space, uint64_t address)
{
    for (size_t i = space->objects.count; i-- > 0;) {
        const struct object *object = space->objects.items[i];

        if (address >= object->start && address < object->end)
            return object;
    }
    return NULL;
}

int space_read(struct space *space, uint64_t address, void *buffer, size_t size)
{
    if (!space->is_file)
        return process_read(&space->process, address, buffer, size);

    /* What a process writes is not known. */
    const struct segment *segment = object_segment_at(space->objects.items[0], address);
    struct bytes bytes = object_bytes(space->objects.items[0], address);

    if (!segment || segment->writable || bytes.size < size)
        return -EFAULT;
    memcpy(buffer, bytes.data, size);
    return 0;
}

uint64_t space_find_symbol(struct space *space, const char *name)
{
    uint64_t address = 0;

    for (size_t i = 0; !address && i < space->objects.count; i++) {
        if (!space->objects.items[i]->is_gone)
            address = object_find_symbol(space->objects.items[i], name);
    }
    return address;
}

bool space_function_at(struct space *space, uint64_t address, struct address_range *out)
{
    const struct object *object = space_object_at(space, address);

    return object && object_load(object) == 0 && object_function_at(object, address, out);
}

void space_name_address(struct space *space, uint64_t address, struct address_name *out)
{
    const struct object *object = space_object_at(space, address);
    const struct symbol *symbol = NULL;

    *out = (struct address_name){.offset = address};
    if (space->kernel)
        kallsyms_name_address(space->kernel, address, out);
    if (!object && space->perf_map &&
        (out->function = perf_map_find(space->perf_map, address, &out->offset)))
        out->module = "jit";
    if (!object)
        return;
    out->module = object->name;
    if (!object->tables->file->namer)
        object->tables->file->namer = object;
    address += object->tables->file->namer->bias - object->bias;
    object = object->tables->file->namer;
    if (object_load(object) == 0)
        symbol = object_symbol_holding(object, address);
    if (!symbol && object_load_debug_symbols(object) == 0)
        symbol = object_symbol_holding(object, address);
    out->function = symbol ? object_demangle(object, symbol->name) : NULL;
    out->offset = address - (symbol ? symbol->address : object->bias);
}

const char *space_perf_map_advice(const struct space *space)
{
    static const struct {
        const char *module; /* the start of its name */
        const char *advice;
    } runtimes[] = {
        {"libjvm.", "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                    "-XX:+DumpPerfMapAtExit, or have `jcmd PID Compiler.perfmap` write one now"},
        {"node", "run node with --perf-basic-prof --interpreted-frames-native-stack"},
        {"libnode.", "run node with --perf-basic-prof --interpreted-frames-native-stack"},
        {"libcoreclr.", "set DOTNET_PerfMapEnabled=1"},
        {"beam.", "run erl with +JPperf true"},
    };

    if (space->perf_map && perf_map_exists(space->perf_map))
        return NULL;
    for (size_t i = 0; i < space->objects.count; i++)
        for (size_t k = 0; k < ARRAY_LENGTH(runtimes); k++)
            if (strncmp(space->objects.items[i]->name, runtimes[k].module,
                        strlen(runtimes[k].module)) == 0)
                return runtimes[k].advice;
    return NULL;
}

const struct segment *object_segment_at(const struct object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        if (address >= object->segments[i].start && address < object->segments[i].end)
            return &object->segments[i];
    }
    return NULL;
}

bool object_has_code_at(const struct object *object, uint64_t address)
{
    const struct segment *segment = object_segment_at(object, address);

    return segment && segment->executable;
}

struct address_range object_code_bounds(const struct object *object)
{
    struct address_range bounds = {object->end, object->start};

    for (size_t i = 0; i < object->segment_count; i++) {
        const struct segment *segment = &object->segments[i];

        if (segment->executable && segment->start < bounds.start)
            bounds.start = segment->start;
        if (segment->executable && segment->end > bounds.end)
            bounds.end = segment->end;
    }
    return bounds;
}

const struct elf_file *object_elf(const struct object *object)
{
    return &object->tables->elf;
}

struct bytes object_bytes(const struct object *object, uint64_t address)
{
    return elf_file_at(&object->tables->elf, address - object->bias);
}

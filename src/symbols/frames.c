#include "symbols/frames.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/search.h"
#include "symbols/tables.h"

/* A CIE. */
struct common_entry {
    struct frame_description shared;
    uint8_t exception_table_encoding;
    bool has_augmentation;
};

static struct reader read_at(const struct object *object, uint64_t address)
{
    return (struct reader){.rest = object_bytes(object, address), .address = address};
}

/* The record at an offset in the section, after its length. It is empty at the section's end. */
static struct reader read_record(const struct object_tables *tables, uint64_t offset)
{
    struct reader section = {tables->frame_section, tables->frame_section_address, false};

    reader_take(&section, offset);
    return reader_slice(&section, reader_unsigned(&section, 4));
}

static void read_augmentation(struct common_entry *common, const char *letters, struct reader data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->shared.pointer_encoding = (uint8_t)reader_unsigned(&data, 1);
        else if (*letters == 'L')
            common->exception_table_encoding = (uint8_t)reader_unsigned(&data, 1);
        else if (*letters == 'P')
            reader_encoded(&data, (uint8_t)reader_unsigned(&data, 1));
        else if (*letters == 'S')
            common->shared.is_signal_frame = true;
    }
}

static bool read_common_entry(const struct object_tables *tables, uint64_t offset,
                              struct common_entry *common)
{
    struct reader record = read_record(tables, offset);
    uint64_t id = reader_unsigned(&record, 4);
    uint64_t version = reader_unsigned(&record, 1);
    const char *letters = bytes_string(record.rest, 0);

    if (id != 0 || !letters || (*letters && *letters != 'z'))
        return false;
    reader_take(&record, strlen(letters) + 1);
    *common = (struct common_entry){.exception_table_encoding = DW_EH_PE_omit,
                                    .has_augmentation = *letters == 'z'};
    common->shared.code_alignment = reader_uleb(&record);
    common->shared.data_alignment = reader_sleb(&record);
    common->shared.return_column =
        version == 1 ? reader_unsigned(&record, 1) : reader_uleb(&record);
    if (common->has_augmentation)
        read_augmentation(common, letters, reader_slice(&record, reader_uleb(&record)));
    common->shared.initial_rules = record;
    return !record.failed;
}

/* The CIE that was read last; most FDEs share one. */
struct common_cache {
    bool is_filled;
    uint64_t offset;
    struct common_entry entry;
};

/* Returns false for a CIE, and for damage. */
static bool describe(const struct object_tables *tables, uint64_t offset,
                     struct common_cache *cache, struct frame_description *out)
{
    struct reader record = read_record(tables, offset);
    uint64_t distance = reader_unsigned(&record, 4);
    uint64_t common_offset = offset + 4 - distance;

    if (distance == 0)
        return false;
    if (!cache->is_filled || cache->offset != common_offset) {
        cache->offset = common_offset;
        cache->is_filled = read_common_entry(tables, common_offset, &cache->entry);
    }
    if (!cache->is_filled)
        return false;

    *out = cache->entry.shared;
    out->code.start = reader_encoded(&record, out->pointer_encoding);
    out->code.end = out->code.start + reader_encoded(&record, out->pointer_encoding & 0x0f);
    if (cache->entry.has_augmentation) {
        struct reader data = reader_slice(&record, reader_uleb(&record));

        out->exception_table = reader_encoded(&data, cache->entry.exception_table_encoding);
    }
    out->rules = record;
    return !record.failed;
}

bool frames_describe(const struct object *object, const struct frame_entry *entry,
                     struct frame_description *out)
{
    struct common_cache cache = {0};

    return describe(object->tables, entry->offset, &cache, out);
}

/* A static executable may have no PT_GNU_EH_FRAME, and a copy from memory has no sections. */
static void locate_section(const struct object *object)
{
    struct object_tables *tables = object->tables;
    const Elf64_Shdr *section = elf_file_section(&tables->elf, ".eh_frame");
    const Elf64_Phdr *header = elf_file_header(&tables->elf, PT_GNU_EH_FRAME);

    if (section) {
        tables->frame_section_address = object->bias + section->sh_addr;
        tables->frame_section = elf_file_section_bytes(&tables->elf, section, 1);
    } else if (header) {
        struct reader reader = read_at(object, object->bias + header->p_vaddr);
        uint8_t encoding = (uint8_t)(reader_unsigned(&reader, 4) >> 8);

        tables->frame_section_address = reader_encoded(&reader, encoding);
        tables->frame_section = object_bytes(object, tables->frame_section_address);
    }
}

static bool lies_in_code(const struct object *object, struct address_range range)
{
    const struct segment *segment = object_segment_at(object, range.start);

    return segment && segment->executable && range.start < range.end && range.end <= segment->end;
}

int frames_load(const struct object *object)
{
    struct object_tables *tables = object->tables;
    struct common_cache cache = {0};
    struct frame_description description;
    size_t size;

    if (tables->has_frames)
        return 0;
    locate_section(object);
    tables->frames.count = 0;
    for (uint64_t at = 0; (size = read_record(tables, at).rest.size) > 0; at += 4 + size) {
        struct frame_entry entry = {.offset = (uint32_t)at,
                                    .next_offset = (uint32_t)(at + 4 + size)};

        if (!describe(tables, at, &cache, &description) || !lies_in_code(object, description.code))
            continue;
        entry.start = description.code.start;
        entry.end = description.code.end;
        if (tables->frames.count > 0)
            entry.written_before = tables->frames.items[tables->frames.count - 1].start;
        if (vector_push(&tables->frames, entry) < 0)
            return -ENOMEM;
    }
    if (vector_sort_addresses(&tables->frames) < 0)
        return -ENOMEM;
    tables->has_frames = true;
    return 0;
}

const struct frame_entry *frames_holding(const struct object *object, uint64_t address)
{
    const struct object_tables *tables = object->tables;
    size_t count = vector_count_below(&tables->frames, address + 1);

    if (count == 0 || address >= tables->frames.items[count - 1].end)
        return NULL;
    return &tables->frames.items[count - 1];
}

const struct frame_entry *frames_from(const struct object *object, uint64_t address)
{
    const struct object_tables *tables = object->tables;
    size_t index = vector_count_below(&tables->frames, address);

    return index < tables->frames.count ? &tables->frames.items[index] : NULL;
}

const struct frame_entry *frames_written_after(const struct object *object,
                                               const struct frame_entry *entry)
{
    struct frame_entry next = {.offset = entry->next_offset};
    struct frame_description description;

    if (!frames_describe(object, &next, &description))
        return NULL;
    return frames_holding(object, description.code.start);
}

int frames_visit_landing_pads(const struct object *object, const struct frame_entry *entry,
                              landing_pad_visitor *visit, void *context)
{
    struct frame_description description;
    struct reader table;
    uint64_t base;
    uint8_t encoding;
    int rc = 0;

    if (!frames_describe(object, entry, &description) || !description.exception_table)
        return 0;
    table = read_at(object, description.exception_table);
    encoding = (uint8_t)reader_unsigned(&table, 1);
    base = encoding == DW_EH_PE_omit ? entry->start : reader_encoded(&table, encoding);
    if (reader_unsigned(&table, 1) != DW_EH_PE_omit)
        reader_uleb(&table); /* where the types are */
    encoding = (uint8_t)reader_unsigned(&table, 1);
    table = reader_slice(&table, reader_uleb(&table));

    while (rc >= 0 && table.rest.size > 0 && !table.failed) {
        uint64_t pad;

        reader_encoded(&table, encoding); /* the call's start */
        reader_encoded(&table, encoding); /* and length */
        pad = reader_encoded(&table, encoding);
        reader_uleb(&table); /* the action */
        if (pad != 0)
            rc = visit(context, base + pad);
    }
    return rc;
}

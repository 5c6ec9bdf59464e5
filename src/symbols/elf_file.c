#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct bytes file_slice(const struct elf_file *elf, uint64_t offset, uint64_t size,
                               size_t alignment)
{
    if (offset > elf->file.size || size > elf->file.size - offset || offset % alignment != 0)
        return (struct bytes){0};
    return (struct bytes){elf->file.data + offset, size};
}

const char *bytes_string(struct bytes table, size_t offset)
{
    if (offset >= table.size || !memchr(table.data + offset, 0, table.size - offset))
        return NULL;
    return (const char *)table.data + offset;
}

static size_t note_padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

bool elf_file_next_note(struct bytes *notes, struct note *out)
{
    Elf64_Nhdr header;
    size_t content_offset;
    size_t used;

    if (notes->size < sizeof(header))
        return false;
    memcpy(&header, notes->data, sizeof(header));
    content_offset = sizeof(header) + note_padded(header.n_namesz);
    if (content_offset + header.n_descsz > notes->size)
        return false;

    out->type = header.n_type;
    out->owner = bytes_string((struct bytes){notes->data + sizeof(header), header.n_namesz}, 0);
    if (!out->owner)
        out->owner = "";
    out->content = (struct bytes){notes->data + content_offset, header.n_descsz};

    used = content_offset + note_padded(header.n_descsz);
    if (used > notes->size)
        used = notes->size;
    *notes = (struct bytes){notes->data + used, notes->size - used};
    return true;
}

static void find_build_id_in(struct elf_file *elf, struct bytes notes, uint64_t address)
{
    const uint8_t *first = notes.data;
    struct note note;

    while (!elf->build_id.size && elf_file_next_note(&notes, &note)) {
        if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0) {
            elf->build_id = note.content;
            elf->build_id_address = address + (uint64_t)(note.content.data - first);
        }
    }
}

static void find_build_id(struct elf_file *elf)
{
    /* The section comes first, as a debug file's program headers describe another file. */
    const Elf64_Shdr *section = elf_file_section(elf, ".note.gnu.build-id");

    if (section)
        find_build_id_in(elf, elf_file_section_bytes(elf, section, 1), section->sh_addr);
    for (size_t i = 0; i < elf->header_count; i++) {
        const Elf64_Phdr *header = &elf->headers[i];

        if (header->p_type == PT_NOTE)
            find_build_id_in(elf, file_slice(elf, header->p_offset, header->p_filesz, 1),
                             header->p_vaddr);
    }
}

/* A file that holds only debug information may have no program headers. */
static bool read_headers(struct elf_file *elf)
{
    if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF || !elf64_getehdr(elf->handle) ||
        elf_getphdrnum(elf->handle, &elf->header_count) != 0)
        return false;
    if (elf->header_count == 0)
        return elf64_getehdr(elf->handle)->e_type == ET_REL;
    elf->headers = elf64_getphdr(elf->handle);
    return elf->headers && (uintptr_t)elf->headers % _Alignof(Elf64_Phdr) == 0;
}

int elf_file_adopt(struct elf_file *elf, void *mapping, size_t size)
{
    *elf = (struct elf_file){.file = {mapping, size}};
    elf_version(EV_CURRENT);
    elf->handle = elf_memory(mapping, size);
    if (!read_headers(elf)) {
        elf_file_close(elf);
        return -ENOEXEC;
    }
    find_build_id(elf);
    return 0;
}

int elf_file_open(struct elf_file *elf, const char *path, struct stat *status)
{
    /* The path may have come to name a FIFO or a terminal. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    void *mapping = MAP_FAILED;

    if (fd < 0)
        return -errno;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        mapping = mmap(NULL, (size_t)status->st_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    close(fd);
    if (mapping == MAP_FAILED)
        return -ENOEXEC;
    return elf_file_adopt(elf, mapping, (size_t)status->st_size);
}

void elf_file_close(struct elf_file *elf)
{
    elf_end(elf->handle);
    if (elf->file.data)
        munmap((void *)elf->file.data, elf->file.size);
    *elf = (struct elf_file){0};
}

struct bytes elf_file_at(const struct elf_file *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->header_count; i++) {
        const Elf64_Phdr *header = &elf->headers[i];
        uint64_t skipped = address - header->p_vaddr;

        if (header->p_type == PT_LOAD && skipped < header->p_filesz)
            return file_slice(elf, header->p_offset + skipped, header->p_filesz - skipped, 1);
    }
    return (struct bytes){0};
}

const Elf64_Phdr *elf_file_header(const struct elf_file *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->header_count; i++) {
        if (elf->headers[i].p_type == type)
            return &elf->headers[i];
    }
    return NULL;
}

uint64_t elf_file_dynamic_value(const struct elf_file *elf, int64_t tag)
{
    const Elf64_Phdr *header = elf_file_header(elf, PT_DYNAMIC);
    struct bytes section;
    const Elf64_Dyn *entries;

    if (!header)
        return 0;
    section = file_slice(elf, header->p_offset, header->p_filesz, _Alignof(Elf64_Dyn));
    entries = (const Elf64_Dyn *)section.data;
    for (size_t i = 0; i < section.size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    }
    return 0;
}

struct bytes elf_file_dynamic_table(const struct elf_file *elf, int64_t tag, size_t alignment)
{
    uint64_t address = elf_file_dynamic_value(elf, tag);
    struct bytes table;

    if (address == 0)
        return (struct bytes){0};
    /* A loader may relocate these entries, and need not. */
    if (address >= elf->relocated_by)
        address -= elf->relocated_by;
    table = elf_file_at(elf, address);
    return (uintptr_t)table.data % alignment == 0 ? table : (struct bytes){0};
}

const Elf64_Shdr *elf_file_section_at(const struct elf_file *elf, size_t index)
{
    const Elf64_Shdr *section = elf64_getshdr(elf_getscn(elf->handle, index));

    return (uintptr_t)section % _Alignof(Elf64_Shdr) == 0 ? section : NULL;
}

const Elf64_Shdr *elf_file_section(const struct elf_file *elf, const char *name)
{
    const Elf64_Shdr *section;
    struct bytes names;
    size_t names_index;

    if (elf_getshdrstrndx(elf->handle, &names_index) < 0)
        return NULL;
    names = elf_file_section_bytes(elf, elf_file_section_at(elf, names_index), 1);
    for (size_t i = 1; (section = elf_file_section_at(elf, i)); i++) {
        const char *found = bytes_string(names, section->sh_name);

        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct bytes elf_file_section_bytes(const struct elf_file *elf, const Elf64_Shdr *section,
                                    size_t alignment)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return (struct bytes){0};
    return file_slice(elf, section->sh_offset, section->sh_size, alignment);
}

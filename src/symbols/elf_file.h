/*
 * elf_file.h - the bytes of one 64-bit ELF file. Nothing in them is trusted.
 *
 * Addresses here are the file's own, with no load bias.
 */
#ifndef DOWSE_SYMBOLS_ELF_FILE_H
#define DOWSE_SYMBOLS_ELF_FILE_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A zeroed file is closed. */
struct elf_file {
    Elf *handle;
    struct bytes file;
    const Elf64_Phdr *headers;
    size_t header_count;
    struct bytes build_id;
    uint64_t build_id_address;
    uint64_t relocated_by; /* the bias that a copy of a process's memory has in its pointers */
};

/* Returns 0 or a negative errno. */
int elf_file_open(struct elf_file *elf, const char *path, struct stat *status);

/* Takes over `size` bytes from mmap, even on failure. */
int elf_file_adopt(struct elf_file *elf, void *mapping, size_t size);

void elf_file_close(struct elf_file *elf);

/* From `address` to the end of its segment's file contents; empty where the file has none. */
struct bytes elf_file_at(const struct elf_file *elf, uint64_t address);

/* The first program header of a type, or NULL. */
const Elf64_Phdr *elf_file_header(const struct elf_file *elf, uint32_t type);

/* The value of an entry in the dynamic section, or 0. */
uint64_t elf_file_dynamic_value(const struct elf_file *elf, int64_t tag);

/* What an entry in the dynamic section points at; empty unless it is aligned as asked. */
struct bytes elf_file_dynamic_table(const struct elf_file *elf, int64_t tag, size_t alignment);

/* These return NULL where there is no such section. */
const Elf64_Shdr *elf_file_section(const struct elf_file *elf, const char *name);
const Elf64_Shdr *elf_file_section_at(const struct elf_file *elf, size_t index);

/* Empty for NULL, and for a section that has no contents or is not aligned as asked. */
struct bytes elf_file_section_bytes(const struct elf_file *elf, const Elf64_Shdr *section,
                                    size_t alignment);

struct note {
    uint32_t type;
    const char *owner;
    struct bytes content;
};

/* Takes the first note off `notes`. */
bool elf_file_next_note(struct bytes *notes, struct note *out);

/* The string at `offset` in a string table, or NULL. */
const char *bytes_string(struct bytes table, size_t offset);

#endif

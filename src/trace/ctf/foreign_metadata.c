#include "trace/ctf/foreign_metadata.h"

#include <byteswap.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>

enum {
    PACKET_MAGIC = 0x75D11D57,
    MOST_BYTES = 1 << 30
};

struct __attribute__((packed)) packet_header {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t checksum;
    uint32_t content_bits;
    uint32_t packet_bits;
    uint8_t schemes[3];
    uint8_t major;
    uint8_t minor;
};

static int unpack(struct foreign_metadata *metadata, const struct text *file, uint32_t magic)
{
    struct packet_header header;

    for (uint64_t at = 0; at < file->length && !metadata->fault;) {
        uint64_t left = file->length - at;

        metadata->fault_offset = at;
        if (left < sizeof(header)) {
            metadata->fault = "cut short";
            break;
        }
        memcpy(&header, file->data + at, sizeof(header));

        bool is_native = magic == PACKET_MAGIC;
        uint64_t content = (is_native ? header.content_bits : bswap_32(header.content_bits)) / 8;
        uint64_t size = (is_native ? header.packet_bits : bswap_32(header.packet_bits)) / 8;
        if (header.magic != magic || content < sizeof(header) || content > size ||
            header.checksum || header.schemes[0] || header.schemes[1] || header.schemes[2] ||
            header.major != 1 || header.minor != 8 ||
            memcmp(header.uuid, file->data + sizeof(magic), sizeof(header.uuid)) != 0) {
            metadata->fault = "damaged";
            break;
        }
        if (size > left) {
            metadata->fault = "cut short";
            metadata->fault_offset = file->length;
        }
        if (vector_push(&metadata->pieces,
                        (struct metadata_piece){metadata->text.length, at + sizeof(header)}) < 0)
            return -ENOMEM;
        text_append(&metadata->text, file->data + at + sizeof(header),
                    (content < left ? content : left) - sizeof(header));
        at += size;
    }
    return metadata->text.failed ? -ENOMEM : 0;
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Passes white space, and comments that are closed. */
static size_t skip_blanks(const struct text *text, size_t at)
{
    for (;;) {
        const char *rest = text->data + at;
        size_t left = text->length - at;
        const char *end = NULL;

        if (left && isspace((unsigned char)*rest))
            end = rest;
        else if (left > 1 && memcmp(rest, "//", 2) == 0)
            end = memchr(rest, '\n', left);
        else if (left > 1 && memcmp(rest, "/*", 2) == 0 &&
                 (end = memmem(rest + 2, left - 2, "*/", 2)))
            end++;
        if (!end)
            return at;
        at = (size_t)(end + 1 - text->data);
    }
}

/* Passes a word, a quoted text or one byte. */
static size_t skip_token(const struct text *text, size_t at)
{
    char first = text->data[at++];

    while (is_letter(first) && at < text->length && is_letter(text->data[at]))
        at++;
    if (first != '"' && first != '\'')
        return at;
    while (at < text->length && text->data[at] != first)
        at += text->data[at] == '\\' ? 2 : 1;
    return at < text->length ? at + 1 : text->length;
}

static int divide(struct foreign_metadata *metadata)
{
    const struct text *text = &metadata->text;

    for (size_t at = text->length ? skip_blanks(text, 0) : 0; at < text->length;) {
        struct statement statement = {.start = at};
        bool has_ended = false;

        for (long depth = 0; !has_ended && at < text->length;) {
            depth += (text->data[at] == '{') - (text->data[at] == '}');
            has_ended = text->data[at] == ';' && depth <= 0;
            statement.end = skip_token(text, at);
            at = skip_blanks(text, statement.end);
        }
        if (vector_push(&metadata->statements, statement) < 0)
            return -ENOMEM;
    }
    return 0;
}

int foreign_metadata_read(struct foreign_metadata *metadata, const char *folder)
{
    char path[PATH_MAX];
    struct text file = {0};
    uint32_t magic = 0;

    *metadata = (struct foreign_metadata){0};
    snprintf(path, sizeof(path), "%s/metadata", folder);

    int rc = text_read_file(&file, path, MOST_BYTES);
    if (rc == 0 && file.length >= sizeof(magic))
        memcpy(&magic, file.data, sizeof(magic));
    if (magic == PACKET_MAGIC || magic == bswap_32(PACKET_MAGIC)) {
        rc = unpack(metadata, &file, magic);
        text_release(&file);
    } else {
        metadata->text = file;
    }
    return rc < 0 ? rc : divide(metadata);
}

/* Is there this word at `at`, and then this byte? */
static bool is_word(const struct text *text, size_t at, const char *word, char then)
{
    size_t end = skip_token(text, at);
    size_t next = skip_blanks(text, end);

    return end - at == strlen(word) && memcmp(text->data + at, word, end - at) == 0 &&
           next < text->length && text->data[next] == then;
}

bool foreign_metadata_is(const struct foreign_metadata *metadata, struct statement statement,
                         const char *keyword)
{
    return is_word(&metadata->text, statement.start, keyword, '{');
}

const char *foreign_metadata_attribute(const struct foreign_metadata *metadata,
                                       struct statement statement, const char *name)
{
    const struct text *text = &metadata->text;
    long depth = 0;

    for (size_t at = statement.start; at < statement.end;
         at = skip_blanks(text, skip_token(text, at))) {
        depth += (text->data[at] == '{') - (text->data[at] == '}');
        if (depth == 1 && is_word(text, at, name, '='))
            return text->data + at;
    }
    return NULL;
}

uint64_t foreign_metadata_offset(const struct foreign_metadata *metadata, size_t at)
{
    for (size_t i = metadata->pieces.count; i--;)
        if (metadata->pieces.items[i].start <= at)
            return metadata->pieces.items[i].offset + at - metadata->pieces.items[i].start;
    return at;
}

void foreign_metadata_release(struct foreign_metadata *metadata)
{
    text_release(&metadata->text);
    vector_release(&metadata->statements);
    vector_release(&metadata->pieces);
}

void foreign_metadata_uuid(const char *folder, char uuid[FOREIGN_UUID_SIZE])
{
    struct foreign_metadata metadata;

    if (foreign_metadata_read(&metadata, folder) == 0) {
        text_string(&metadata.text);
        for (size_t i = 0; i < metadata.statements.count; i++) {
            struct statement statement = metadata.statements.items[i];
            const char *attribute = foreign_metadata_is(&metadata, statement, "trace")
                                        ? foreign_metadata_attribute(&metadata, statement, "uuid")
                                        : NULL;

            if (attribute)
                sscanf(attribute, "uuid = \"%36[-0-9a-fA-F]", uuid);
        }
    }
    foreign_metadata_release(&metadata);
}

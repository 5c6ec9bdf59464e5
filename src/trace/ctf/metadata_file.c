#include "trace/ctf/metadata_file.h"

#include <byteswap.h>

#include "trace/ctf/json.h"
#include "trace/ctf/link.h"
#include "trace/ctf/tsdl.h"

#define METADATA_MAGIC UINT32_C(0x75D11D57)

enum {
    SPARE_FIELDS = 1 << 18 /* beyond one for each two bytes of text */
};

struct __attribute__((packed)) metadata_header {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t checksum;
    uint32_t content_bits;
    uint32_t packet_bits;
    uint8_t schemes[3]; /* of compression, encryption and checksums */
    uint8_t major;
    uint8_t minor;
};

/* In CTF 2 the header goes on, and gives its own size. */
struct __attribute__((packed)) metadata_header_2 {
    struct metadata_header start;
    uint8_t reserved[3];
    uint32_t header_bits;
};

/* Where some of the text came from. */
struct piece {
    size_t in_text;
    size_t in_file;
};

struct unpacked {
    struct text text;
    VECTOR(struct piece) pieces;
    const char *fault; /* "damaged" or "cut short" */
    size_t fault_offset;
};

static size_t header_size(const struct metadata_header_2 *header, bool is_swapped)
{
    uint32_t bits = is_swapped ? bswap_32(header->header_bits) : header->header_bits;

    return header->start.major == 2 && bits == 8 * sizeof(*header) ? sizeof(*header)
                                                                   : sizeof(header->start);
}

/* Appends the text of the packet at `at`, and returns the packet's size. */
static size_t unpack_one(struct unpacked *out, const struct text *file, size_t at, uint32_t magic)
{
    struct metadata_header_2 whole = {0};
    const struct metadata_header *header = &whole.start;
    bool is_swapped = magic != METADATA_MAGIC;
    size_t left = file->length - at;

    memcpy(&whole, file->data + at, left < sizeof(whole) ? left : sizeof(whole));

    size_t start = header_size(&whole, is_swapped);
    size_t content = (is_swapped ? bswap_32(header->content_bits) : header->content_bits) / 8;
    size_t size = (is_swapped ? bswap_32(header->packet_bits) : header->packet_bits) / 8;
    out->fault_offset = at;
    if (left < start) {
        /* Some versions of LTTng end the last packet with a newline. */
        out->fault = left == 1 && file->data[at] == '\n' ? NULL : "cut short";
        size = left;
    } else if (header->magic != magic || content < start || content > size || header->schemes[0] ||
               header->schemes[1] || header->schemes[2] ||
               !(header->major == 2 || (header->major == 1 && header->minor == 8)) ||
               memcmp(header->uuid, file->data + sizeof(magic), sizeof(header->uuid)) != 0) {
        out->fault = "damaged";
    } else {
        if (size > left) {
            out->fault = "cut short";
            out->fault_offset = file->length;
        }
        out->text.failed |=
            vector_push(&out->pieces, (struct piece){out->text.length, at + start}) < 0;
        text_append(&out->text, file->data + at + start, (content < left ? content : left) - start);
    }
    return size;
}

static size_t file_offset(const struct unpacked *unpacked, size_t place)
{
    for (size_t i = unpacked->pieces.count; i--;) {
        const struct piece *piece = &unpacked->pieces.items[i];

        if (piece->in_text <= place)
            return piece->in_file + place - piece->in_text;
    }
    return place;
}

static void parse_text(struct ctf_metadata *metadata, struct text *text)
{
    const char *bytes = text_string(text);

    metadata->fields_left = text->length / 2 + SPARE_FIELDS;
    if (!ctf_check_memory(metadata, text->failed ? -ENOMEM : 0))
        return;
    if (*bytes == CTF_RECORD_SEPARATOR)
        ctf_json_parse(metadata, bytes, text->length);
    else
        tsdl_parse(metadata, bytes, text->length);
    if (metadata->fault != -ENOMEM)
        ctf_link(metadata);
}

int ctf_metadata_parse(struct ctf_metadata *metadata, const char *path, struct text *file,
                       struct error *err)
{
    struct unpacked unpacked = {0};
    uint32_t magic = 0;
    int rc = 0;

    if (file->length >= sizeof(magic))
        memcpy(&magic, file->data, sizeof(magic));

    bool is_packed = magic == METADATA_MAGIC || magic == bswap_32(METADATA_MAGIC);
    for (size_t at = 0; is_packed && at < file->length && !unpacked.fault;)
        at += unpack_one(&unpacked, file, at, magic);
    parse_text(metadata, is_packed ? &unpacked.text : file);

    bool is_text_at_fault =
        metadata->fault && !metadata->is_cut_short && metadata->fault_place < unpacked.text.length;
    if (metadata->fault == -ENOMEM)
        rc = error_no_memory(err);
    else if (unpacked.fault && !is_text_at_fault)
        rc = error_set(err, -EBADMSG, "%s is %s at offset %zu", path, unpacked.fault,
                       unpacked.fault_offset);
    else if (metadata->fault)
        rc = error_set(err, -EBADMSG, "%s is %s at offset %zu: %s", path,
                       metadata->is_cut_short ? "cut short" : "damaged",
                       file_offset(&unpacked, metadata->fault_place),
                       metadata->is_cut_short ? "the declaration there does not end"
                                              : metadata->reason);
    text_release(&unpacked.text);
    vector_release(&unpacked.pieces);
    return rc;
}

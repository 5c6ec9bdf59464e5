/*
 * recording.c - reads arbitrary bytes as a recording: its metadata, a NUL, then one stream file.
 */
#include <stdlib.h>

#include "folder.h"
#include "trace/recorder/checksum.h"
#include "trace/recorder/metadata.h"

/* Otherwise hardly any changed packet would get past its checksum. */
static void mend_first_checksum(char *stream, size_t size)
{
    struct packet_header header;

    if (size < sizeof(header))
        return;
    memcpy(&header, stream, sizeof(header));
    if (header.content_bits / 8 < sizeof(header) || header.content_bits / 8 > size)
        return;
    header.place = packet_first_place("cpu_0");
    memcpy(stream, &header, sizeof(header));
    header.checksum = packet_checksum(stream, header.content_bits / 8);
    memcpy(stream, &header, sizeof(header));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = calloc(1, size + 1);

    if (input && metadata_is_ours(memcpy(input, data, size))) {
        size_t length = strlen(input);
        size_t start = length + (length < size);

        mend_first_checksum(input + start, size - start);
        fuzz_joined((const uint8_t *)input, size);
    }
    free(input);
    return 0;
}

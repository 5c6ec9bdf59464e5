/*
 * ctf2.c - reads arbitrary bytes as a CTF 2 trace: its metadata, a NUL, then one stream file.
 */
#include "folder.h"
#include "trace/ctf/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size && *data == CTF_RECORD_SEPARATOR)
        fuzz_joined(data, size);
    return 0;
}

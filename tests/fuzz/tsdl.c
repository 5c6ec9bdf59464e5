/*
 * tsdl.c - reads arbitrary bytes as a CTF 1.8 trace: its metadata, a NUL, then one stream file.
 *
 * Metadata that is in packets has NULs of its own, so such an input has no stream.
 */
#include <string.h>

#include "folder.h"
#include "trace/ctf/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 4 && memcmp(data, "\x57\x1d\xd1\x75", 4) == 0)
        fuzz_folder((const char *)data, size, "", 0);
    else if (size && *data != CTF_RECORD_SEPARATOR)
        fuzz_joined(data, size);
    return 0;
}

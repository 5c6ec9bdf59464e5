/*
 * folder.h - for fuzz targets: reads arbitrary bytes as a trace of one metadata and one stream
 * file.
 */
#ifndef DOWSE_TESTS_FUZZ_FOLDER_H
#define DOWSE_TESTS_FUZZ_FOLDER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever the bytes are, every event that the trace yields can be printed and loaded. */
void fuzz_folder(const char *metadata, size_t metadata_size, const char *stream,
                 size_t stream_size);

/* The same for the metadata, a NUL, and then the stream. */
void fuzz_joined(const uint8_t *data, size_t size);

#endif

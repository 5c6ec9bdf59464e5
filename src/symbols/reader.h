/*
 * reader.h - reads the encodings of .eh_frame and of exception tables, never past the end.
 *
 * Reading too far sets `failed` and yields zeros, so a caller checks once.
 */
#ifndef DOWSE_SYMBOLS_READER_H
#define DOWSE_SYMBOLS_READER_H

#include "symbols/elf_file.h"

struct reader {
    struct bytes rest;
    uint64_t address; /* of the next byte, in the process */
    bool failed;
};

struct bytes reader_take(struct reader *reader, uint64_t size);

/* Splits off the next `size` bytes. */
struct reader reader_slice(struct reader *reader, uint64_t size);

uint64_t reader_unsigned(struct reader *reader, size_t size);
uint64_t reader_uleb(struct reader *reader);
int64_t reader_sleb(struct reader *reader);

/* Reads a value in one of the DW_EH_PE encodings. An indirect pointer is not followed. */
uint64_t reader_encoded(struct reader *reader, uint8_t encoding);

#endif

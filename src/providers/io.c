/*
 * io.c - I/O to block devices. One I/O is a bio, as it joins a request.
 *
 * That happens in the thread that issues it, after it has been split to fit the device. A request
 * may then take in more bios, and any thread may hand it to the driver.
 */
#include "providers/kernel/rule.h"

enum {
    FIRST_DRIVER_OPERATION = 34 /* REQ_OP_DRV_IN; no probe sees such a request start */
};

/* clang-format off */
#define ARGUMENTS                                                    \
    {{"struct bio *", "bufinfo_t *"}, {"struct bio *", "devinfo_t *"}, \
     {"struct bio *", "fileinfo_t *"}}
#define BIO_IS_FIRST .arguments = {WORD(0), WORD(0), WORD(0)}

/* block_rq_complete has the request, its status, and how many of its bytes are complete. */
#define EACH_COMPLETED_BIO                                                  \
    .tracepoint = "block_rq_complete",                                      \
    .first_item = MEMBER(0, "request.bio"), .next_item = "bio.bi_next",     \
    .arguments = {ITEM(NULL), ITEM(NULL), ITEM(NULL)}
#define IS_BLOCK_IO {ITEM("bio.bi_opf &255"), RULE_IS_BELOW, {CONSTANT(FIRST_DRIVER_OPERATION)}}

static const struct stable_probe probes[] = {
    {.name = "start", .arguments = ARGUMENTS, .rules = RULES(
        {.tracepoint = "block_getrq", BIO_IS_FIRST},
        {.tracepoint = "block_bio_backmerge", BIO_IS_FIRST},
        {.tracepoint = "block_bio_frontmerge", BIO_IS_FIRST})},
    /* A write that also flushes completes twice: with its bytes, and then with none. Only a bio
     * that never had any, and so has no vector, is done by a completion with none. */
    {.name = "done", .arguments = ARGUMENTS, .rules = RULES(
        {EACH_COMPLETED_BIO,
         .tests = {{WORD(2), RULE_IS_NOT, {CONSTANT(0)}}, IS_BLOCK_IO,
                   {WORD(2), RULE_IS_AT_LEAST,
                    {MEMBER(0, "request.__data_len"), {RULE_ITEM, 0, NULL, RULE_BIO_END}}}}},
        {EACH_COMPLETED_BIO,
         .tests = {{WORD(2), RULE_IS, {CONSTANT(0)}}, IS_BLOCK_IO,
                   {ITEM("bio.bi_io_vec"), RULE_IS, {CONSTANT(0)}}}})},
    {.name = "wait-start", .arguments = ARGUMENTS, .rules = RULES(
        {.function = "submit_bio_wait", BIO_IS_FIRST})},
    {.name = "wait-done", .arguments = ARGUMENTS, .rules = RULES(
        {.function = "submit_bio_wait", .is_return = true, BIO_IS_FIRST})},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(io, probes);

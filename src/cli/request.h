/*
 * request.h - what the command line asks for.
 */
#ifndef DOWSE_CLI_REQUEST_H
#define DOWSE_CLI_REQUEST_H

#include <stdbool.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum request_mode {
    REQUEST_TRACE,
    REQUEST_COMPILE,
    REQUEST_LIST,
    REQUEST_VERSION,
    REQUEST_TOOLS,
    REQUEST_OPTIONS,
    REQUEST_HELP,
};

enum request_command {
    COMMAND_TRACE,
    COMMAND_RECORD,
    COMMAND_REPLAY
};

struct request_option {
    const char *name;
    const char *value; /* may be NULL */
};

struct request_script {
    char flag;        /* that gave it */
    const char *file; /* NULL for text from the command line */
    const char *text; /* NULL if the file is still to be read */
};

struct request_target {
    char **command; /* NULL for a running process */
    int pid;
};

/* Zero it first. */
struct request {
    enum request_command command;
    enum request_mode mode;
    const struct tool *tool; /* that is the first script, or NULL */
    bool is_verbose;
    const char *output; /* NULL for standard output; for record, the folder */
    VECTOR(const char *) traces;
    const char *begin; /* of the window to replay; either may be NULL */
    const char *end;
    VECTOR(struct request_option) options;
    VECTOR(struct request_target) targets;
    VECTOR(struct request_script) scripts;
    VECTOR(const char *) arguments; /* from $1 */
    struct arena arena;
};

/* -EINVAL means bad usage. */
int request_parse(struct request *request, int argc, char **argv, struct error *err);

void request_release(struct request *request);

void request_print_usage(FILE *stream);

#endif

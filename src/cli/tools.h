/*
 * tools.h - the ready scripts of tools/, which are built into the command.
 *
 * Each opens with a comment whose first line is "NAME - what it does".
 */
#ifndef DOWSE_CLI_TOOLS_H
#define DOWSE_CLI_TOOLS_H

#include <stdio.h>

#include "base/error.h"

struct tool {
    const char *name;
    const char *symptom; /* that it looks into; the tools of one are adjacent */
    const char *script;
};

/* -EINVAL means that there is none of that name. */
int tools_find(const char *name, const struct tool **out, struct error *err);

void tools_print_list(FILE *stream);

/* Prints its opening comment. */
void tool_print_help(const struct tool *tool, FILE *stream);

#endif

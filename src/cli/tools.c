#include "cli/tools.h"

#include <string.h>

#include "base/suggest.h"
#include "base/vector.h"
#include "tool_rows.h"

static const struct tool tools[] = {TOOL_ROWS};

int tools_find(const char *name, const struct tool **out, struct error *err)
{
    struct suggestions near = {.wanted = name};
    struct text advice = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(tools); i++) {
        *out = &tools[i];
        if (strcmp(tools[i].name, name) == 0)
            return 0;
        suggestions_offer(&near, tools[i].name);
    }
    suggestions_print(&near, &advice);
    error_format(err, "there is no tool named '%s' (dowse tools lists them)%s", name,
                 text_string(&advice));
    text_release(&advice);
    return -EINVAL;
}

void tools_print_list(FILE *stream)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tools); i++) {
        const char *purpose = strstr(tools[i].script, " - ") + strlen(" - ");

        if (i == 0 || strcmp(tools[i].symptom, tools[i - 1].symptom) != 0)
            fprintf(stream, "%s%s:\n", i ? "\n" : "", tools[i].symptom);
        fprintf(stream, "  %-15s %.*s\n", tools[i].name, (int)strcspn(purpose, "\n"), purpose);
    }
}

void tool_print_help(const struct tool *tool, FILE *stream)
{
    const char *end = strstr(tool->script, "\n */");

    for (const char *line = strchr(tool->script, '\n'); line < end;) {
        const char *words = line + strlen("\n *");

        words += *words == ' ';
        line = strchr(words, '\n');
        fprintf(stream, "%.*s\n", (int)(line - words), words);
    }
}

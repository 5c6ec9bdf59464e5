#include "output/field_name.h"

#include <ctype.h>
#include <string.h>

const char *field_name_find(const struct format_part *part, size_t *length)
{
    const char *text = part->literal;
    size_t end = part->literal_length;

    *length = 0;
    if (end >= 2 && strncmp(text + end - 2, "0x", 2) == 0)
        end -= 2;
    while (end && strchr(" \"'", text[end - 1]))
        end--;
    if (!end || !strchr("=:", text[--end]))
        return "";
    while (end && text[end - 1] == ' ')
        end--;

    size_t start = end;
    while (start && (isalnum((unsigned char)text[start - 1]) || text[start - 1] == '_'))
        start--;
    *length = end - start;
    return text + start;
}

/*
 * event_fields.c TRACE DESCRIPTION BEGIN - prints the fields and the text that libdowse gives for
 * the replayed events of a clause with an empty body.
 */
#include <dowse/dowse.h>
#include <stdio.h>

static int print_record(void *context, const struct dowse_record *record)
{
    (void)context;
    for (size_t i = 0; i < dowse_record_value_count(record); i++) {
        const struct dowse_value *value = dowse_record_value(record, i);

        printf("%s=", dowse_value_name(value));
        if (dowse_value_get_kind(value) == DOWSE_VALUE_STRING)
            printf("%s", dowse_value_bytes(value, NULL));
        else
            printf("%g", dowse_value_real(value));
        if (dowse_value_label(value))
            printf("(%s)", dowse_value_label(value));
        printf(" ");
    }
    printf("\n%s", dowse_record_text(record));
    return 0;
}

int main(int argc, char **argv)
{
    struct dowse *dowse = dowse_open(NULL, NULL);
    int rc = -1;

    if (dowse && argc == 4)
        rc = dowse_add_trace(dowse, argv[1]) ?: dowse_set_window(dowse, argv[3], NULL)
             ?: dowse_add_descriptions(dowse, argv[2], DOWSE_PROBE_NAME) ?: dowse_compile(dowse)
             ?: dowse_on_record(dowse, print_record, NULL) ?: dowse_enable(dowse);
    while (rc == 0 && dowse_poll(dowse, -1) > 0)
        continue;
    if (rc == 0)
        rc = dowse_finish(dowse, NULL);
    dowse_close(dowse);
    return rc != 0;
}

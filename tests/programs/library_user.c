/*
 * library_user SCENE [WORD...]: uses libdowse in one way, and prints what it is given.
 * COMMAND is numbered_calls.
 */
#include <dowse/dowse.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define COUNT_STEPS "pid$target:a.out:step:entry { @ = count(); }"

#define MUST(dowse, call) must(dowse, call, #call)

static int must(struct dowse *dowse, int rc, const char *call)
{
    if (rc < 0) {
        fprintf(stderr, "%s: %s\n", call, dowse_error(dowse));
        exit(1);
    }
    return rc;
}

static void show_message(void *context, const struct dowse_message *message)
{
    static const char *const kinds[] = {"notice", "fault", "drop"};

    (void)context;
    printf("%s %" PRIu64 " %s\n", kinds[dowse_message_get_kind(message)],
           dowse_message_count(message), dowse_message_text(message));
}

static void show_value(const struct dowse_value *value)
{
    size_t size;
    const char *bytes = dowse_value_bytes(value, &size);

    REQUIRE(bytes[size] == '\0');
    switch (dowse_value_get_kind(value)) {
    case DOWSE_VALUE_SIGNED:
        printf(" signed:%" PRId64, dowse_value_signed(value));
        break;
    case DOWSE_VALUE_UNSIGNED:
        printf(" unsigned:%" PRIu64, dowse_value_unsigned(value));
        break;
    case DOWSE_VALUE_REAL:
        printf(" real:%g~%" PRId64, dowse_value_real(value), dowse_value_signed(value));
        break;
    case DOWSE_VALUE_STRING:
        printf(" string:%s", bytes);
        break;
    case DOWSE_VALUE_STACK:
        printf(" stack:%.*s", (int)strcspn(bytes, "+\n"), bytes);
        break;
    default:
        printf(" bytes:");
        for (size_t i = 0; i < size; i++)
            printf("%02x", (unsigned char)bytes[i]);
    }
}

static int show_row(void *label, const struct dowse_row *row)
{
    size_t buckets = dowse_row_bucket_count(row);

    printf("%s %s %s", (char *)label, dowse_row_aggregation(row), dowse_row_function(row));
    for (size_t i = 0; i < dowse_row_key_count(row); i++)
        show_value(dowse_row_key(row, i));
    printf(" = %" PRId64, dowse_row_value(row));
    for (size_t i = 0; i < buckets; i++) {
        int64_t least;
        int64_t most;
        int64_t count = dowse_row_bucket(row, i, &least, &most);

        printf(" [%" PRId64 ",%" PRId64 "]:%" PRId64, least, most, count);
    }
    if (dowse_row_real(row) != (double)dowse_row_value(row))
        printf(" real:%g", dowse_row_real(row));
    if (dowse_row_percentile(row, 3, 4) >= 0)
        printf(" p75:%g", dowse_row_percentile(row, 3, 4));
    putchar('\n');
    REQUIRE(!dowse_row_key(row, dowse_row_key_count(row)));
    REQUIRE(dowse_row_bucket(row, buckets, NULL, NULL) == 0);
    return 0;
}

/* The context is the id of the process that must have fired a pid probe, or NULL. */
static int show_record(void *pid, const struct dowse_record *record)
{
    printf("record %s:%s:%s", dowse_record_probe(record, DOWSE_PROBE_MODULE),
           dowse_record_probe(record, DOWSE_PROBE_FUNCTION),
           dowse_record_probe(record, DOWSE_PROBE_NAME));
    for (size_t i = 0; i < dowse_record_value_count(record); i++)
        show_value(dowse_record_value(record, i));
    printf(" text:%.*s\n", (int)strcspn(dowse_record_text(record), "\n"),
           dowse_record_text(record));
    REQUIRE(dowse_record_timestamp(record) > 0 && dowse_record_cpu(record) >= 0);
    if (pid && strncmp(dowse_record_probe(record, DOWSE_PROBE_PROVIDER), "pid", 3) == 0)
        REQUIRE(dowse_record_pid(record) == *(int *)pid && dowse_record_tid(record) > 0);
    return 0;
}

static int add_up(void *total, const struct dowse_row *row)
{
    *(int64_t *)total += dowse_row_value(row);
    return 0;
}

static struct dowse *open_on(char **command, const char *script)
{
    struct dowse *dowse = dowse_open(NULL, NULL);

    MUST(dowse, dowse_spawn(dowse, (const char *const *)command));
    MUST(dowse, dowse_add_script(dowse, script, NULL));
    return dowse;
}

static void start(struct dowse *dowse)
{
    MUST(dowse, dowse_compile(dowse));
    MUST(dowse, dowse_enable(dowse));
}

static int run_to_end(struct dowse *dowse)
{
    int status;

    while (MUST(dowse, dowse_poll(dowse, -1)))
        continue;
    MUST(dowse, dowse_finish(dowse, &status));
    return status;
}

static void show_total_and_close(struct dowse *dowse)
{
    int64_t total = 0;

    MUST(dowse, dowse_walk(dowse, "@", add_up, &total));
    printf("total %" PRId64 "\n", total);
    dowse_close(dowse);
}

/* SCRIPT COMMAND... */
static void show(char **words)
{
    struct dowse *dowse = dowse_open(show_message, NULL);
    int pid = MUST(dowse, dowse_spawn(dowse, (const char *const *)words + 1));
    int status = -1;

    REQUIRE(dowse_has_ended(dowse, pid, NULL) == 0);
    MUST(dowse, dowse_add_script(dowse, words[0], NULL));
    MUST(dowse, dowse_on_record(dowse, show_record, &pid));
    MUST(dowse, dowse_on_printa(dowse, show_row, "printa"));
    start(dowse);
    printf("exit %d\n", run_to_end(dowse));
    MUST(dowse, dowse_walk(dowse, NULL, show_row, "row"));
    if (MUST(dowse, dowse_has_ended(dowse, pid, &status)))
        printf("status %d\n", WEXITSTATUS(status));
    dowse_close(dowse);
}

/* COMMAND... */
static void intervals(char **words)
{
    struct dowse *dowse = open_on(words, COUNT_STEPS);
    int64_t total = 0;
    int busy = 0;

    start(dowse);
    while (MUST(dowse, dowse_poll(dowse, 1))) {
        int64_t before = total;

        MUST(dowse, dowse_walk(dowse, "@", add_up, &total));
        MUST(dowse, dowse_clear(dowse, "@"));
        busy += total > before;
    }
    MUST(dowse, dowse_finish(dowse, NULL));
    MUST(dowse, dowse_walk(dowse, "@", add_up, &total));
    printf("total %" PRId64 " in %d intervals\n", total, busy);
    dowse_close(dowse);
}

/* COMMAND THREADS CALLS COMMAND THREADS CALLS */
static void interleaved(char **words)
{
    struct dowse *first = open_on((char *[]){words[0], words[1], words[2], NULL}, COUNT_STEPS);
    struct dowse *second = open_on(words + 3, COUNT_STEPS);

    start(second);
    start(first);
    while (MUST(first, dowse_poll(first, 0)) + MUST(second, dowse_poll(second, 1)))
        continue;
    run_to_end(first);
    show_total_and_close(first);
    run_to_end(second);
    show_total_and_close(second);
}

static void *count_steps(void *command)
{
    for (int i = 0; i < 3; i++) {
        struct dowse *dowse = open_on(command, COUNT_STEPS);

        start(dowse);
        run_to_end(dowse);
        show_total_and_close(dowse);
    }
    return NULL;
}

/* COMMAND... */
static void threaded(char **words)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, count_steps, words) == 0);
    count_steps(words);
    pthread_join(thread, NULL);
}

static void show_failure(struct dowse *dowse, int rc)
{
    REQUIRE(rc < 0);
    printf("%s %.*s\n", strerrorname_np(-rc), (int)strcspn(dowse_error(dowse), "\n"),
           dowse_error(dowse));
}

static int meddle(void *dowse, const struct dowse_row *row)
{
    (void)row;
    show_failure(dowse, dowse_clear(dowse, NULL));
    return 7;
}

/* COMMAND... */
static void mistakes(char **words)
{
    static const char bad[] = "#pragma D option strsize=9\ntick-1s { x = $1 +; }";
    struct dowse *dowse = dowse_open(NULL, NULL);
    int64_t size;

    REQUIRE(!*dowse_error(dowse));
    show_failure(dowse, dowse_poll(dowse, 0));
    show_failure(dowse, dowse_compile(dowse));
    show_failure(dowse, dowse_set_option(dowse, "bufsize", "big"));
    show_failure(dowse, dowse_get_option(dowse, "oformat", &size));
    show_failure(dowse, dowse_add_script_file(dowse, "absent.d"));
    show_failure(dowse, dowse_spawn(dowse, (const char *[]){"absent", NULL}));
    show_failure(dowse, dowse_list_probes(dowse, 0));
    MUST(dowse, dowse_set_option(dowse, "bufsize", "1m"));
    MUST(dowse, dowse_spawn(dowse, (const char *const *)words));
    show_failure(dowse, dowse_add_trace(dowse, "."));
    MUST(dowse, dowse_add_script(dowse, bad, "bad.d"));
    MUST(dowse, dowse_add_argument(dowse, "1"));
    show_failure(dowse, dowse_compile(dowse));
    REQUIRE(dowse_get_option(dowse, "strsize", &size) == 0 && size == 4096);
    REQUIRE(dowse_get_option(dowse, "bufsize", &size) == 0 && size == 1 << 20);
    REQUIRE(dowse_add_script(dowse, COUNT_STEPS " tick-1s { n++; }", NULL) == 0);
    start(dowse);
    REQUIRE(dowse_match_count(dowse, 0) == 2);
    show_failure(dowse, dowse_enable(dowse));
    show_failure(dowse, dowse_walk(dowse, "@absent", add_up, NULL));
    run_to_end(dowse);
    show_failure(dowse, dowse_finish(dowse, NULL));
    REQUIRE(dowse_walk(dowse, "@", meddle, dowse) == 7);
    show_total_and_close(dowse);

    dowse = dowse_open(NULL, NULL);
    MUST(dowse, dowse_add_script(dowse, "BEGIN", NULL));
    MUST(dowse, dowse_set_option(dowse, "engine", "kernel"));
    MUST(dowse, dowse_compile(dowse));
    show_failure(dowse, dowse_enable(dowse));
    show_failure(dowse, dowse_finish(dowse, NULL));
    dowse_close(dowse);
    dowse_close(NULL);
}

/* FOLDER COMMAND... */
static void record(char **words)
{
    struct dowse *dowse = open_on(words + 1, "pid$target:a.out:step:entry {} END { @ = count(); }");

    MUST(dowse, dowse_record_to(dowse, words[0]));
    show_failure(dowse, dowse_on_record(dowse, show_record, NULL));
    start(dowse);
    run_to_end(dowse);
    show_total_and_close(dowse);

    dowse = dowse_open(show_message, NULL);
    MUST(dowse, dowse_add_trace(dowse, words[0]));
    MUST(dowse, dowse_add_script(dowse, "step:entry { trace(args->i); @ = sum(arg0); }", NULL));
    MUST(dowse, dowse_on_record(dowse, show_record, NULL));
    MUST(dowse, dowse_set_option(dowse, "oformat", "openmetrics"));
    MUST(dowse, dowse_set_output(dowse, STDOUT_FILENO));
    start(dowse);
    run_to_end(dowse);
    dowse_close(dowse);
}

static int say_enough(void *context, const struct dowse_record *record)
{
    (void)context, (void)record;
    return 1;
}

/* PID */
static void attach(char **words)
{
    struct dowse *dowse = dowse_open(NULL, NULL);

    MUST(dowse, dowse_attach(dowse, (int)strtol(words[0], NULL, 10)));
    MUST(dowse, dowse_add_descriptions(dowse, "pid$target:a.out:step { @ = max(1); trace(0); }",
                                       DOWSE_PROBE_FUNCTION));
    MUST(dowse, dowse_on_record(dowse, say_enough, NULL));
    start(dowse);
    run_to_end(dowse);
    show_total_and_close(dowse);
}

/* COMMAND...: another child has ended, and this program has yet to take its signal. */
static void signals(char **words)
{
    struct sigaction before[NSIG] = {0};
    struct sigaction after;
    sigset_t mask;
    siginfo_t end;

    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    for (int i = 1; i < NSIG; i++)
        sigaction(i, NULL, &before[i]);

    int child = fork();
    if (child == 0)
        _exit(5);
    REQUIRE(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT) == 0);

    struct dowse *dowse = open_on(words, COUNT_STEPS);
    REQUIRE(sigtimedwait(&mask, NULL, &(struct timespec){0}) == SIGCHLD);
    start(dowse);
    run_to_end(dowse);
    show_total_and_close(dowse);
    REQUIRE(waitid(P_PID, (id_t)child, &end, WEXITED) == 0 && end.si_status == 5);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    for (int i = 1; i < NSIG; i++) {
        REQUIRE(sigaction(i, NULL, &after) < 0 || after.sa_handler == before[i].sa_handler);
        REQUIRE(sigismember(&mask, i) == (i == SIGCHLD));
    }
}

static int count_descriptors(void)
{
    int count = 0;

    for (int fd = 0; fd < FD_SETSIZE; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(char **words);
    } scenes[] = {{"show", show},         {"intervals", intervals}, {"interleaved", interleaved},
                  {"threaded", threaded}, {"mistakes", mistakes},   {"record", record},
                  {"attach", attach},     {"signals", signals}};
    int descriptors = count_descriptors();

    REQUIRE(argc > 2);
    setlinebuf(stdout);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strcmp(scenes[i].name, argv[1]) == 0)
            scenes[i].play(argv + 2);
    REQUIRE(count_descriptors() == descriptors);
    return 0;
}

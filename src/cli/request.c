#include "cli/request.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/words.h"
#include "cli/tools.h"

struct flag {
    char letter;
    const char *operand; /* as the usage shows it; NULL if it takes none */
    const char *option;  /* the option that it is short for, if any */
    const char *help;
};

static const struct flag flags[] = {
    {'n', "NAME", NULL, "trace [[[provider:]module:]function:]name [[predicate] action]"},
    {'f', "FUNCTION", NULL, "trace [[provider:]module:]function [[predicate] action]"},
    {'m', "MODULE", NULL, "trace [provider:]module [[predicate] action]"},
    {'P', "PROVIDER", NULL, "trace provider [[predicate] action]"},
    {'i', "ID", NULL, "trace probe-id [[predicate] action]"},
    {'s', "FILE", NULL, "run the D script in a file"},
    {'c', "COMMAND", NULL, "run a command, and trace until it ends"},
    {'p', "PID,...", NULL, "attach to processes, and trace until they end"},
    {'l', NULL, NULL, "list the matching probes, or all of them"},
    {'v', NULL, NULL, "show more about each probe"},
    {'e', NULL, NULL, "compile the script, and stop"},
    {'S', NULL, "verbose", "show the DIF of each clause"},
    {'o', "FILE", NULL, "add the results to a file"},
    {'q', NULL, "quiet", "print only what the script prints"},
    {'F', NULL, "flowindent", "indent by call depth"},
    {'w', NULL, "destructive", "permit destructive actions"},
    {'Z', NULL, "zdefs", "permit descriptions that match no probe"},
    {'b', "SIZE", "bufsize", "set the size of each record buffer"},
    {'x', "OPTION[=VALUE]", NULL, "set an option"},
    {'L', "DIRECTORY", "libdir", "load the D libraries in a directory"},
    {'C', NULL, "cpp", "run the C preprocessor on scripts"},
    {'D', "NAME[=VALUE]", "define", "define a preprocessor macro"},
    {'U', "NAME", "undef", "undefine a preprocessor macro"},
    {'I', "DIRECTORY", "incdir", "search a directory for #include files"},
    {'H', NULL, "cpphdrs", "name each file that is included"},
    {'X', "a|c|s|t", "stdc", "choose the preprocessor's dialect of C"},
    {'V', NULL, NULL, "show the version (also --version)"},
    {'h', NULL, NULL, "show this help (also --help)"},
};

void request_print_usage(FILE *stream)
{
    fputs("Usage: dowse [flags] [macro arguments]     trace live\n"
          "       dowse record -o FOLDER [flags]      trace live into a CTF trace\n"
          "       dowse replay TRACE... [flags]       run a script over traces, or print them\n"
          "       dowse module -o OUT DIR             build a module of built-ins\n"
          "       dowse tool NAME [flags] [arguments] run a ready script\n"
          "       dowse tools                         list the ready scripts\n"
          "       dowse options                       list the options of -x\n"
          "       dowse doctor [CHECK...]             say what works here, and what the rest "
          "needs\n\n"
          "Traces running software with scripts in D, DTrace's language. For example:\n\n"
          "    dowse -n 'pid$target:libc::entry { @[probefunc] = count(); }' -c ls\n\n",
          stream);
    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++)
        fprintf(stream, "  -%c %-15s %s\n", flag->letter, flag->operand ? flag->operand : "",
                flag->help);
    fputs("  --begin TIME       replay from a date and time, or +SECONDS from the first event\n"
          "  --end TIME         replay up to such a time\n",
          stream);
}

static int pushed(int rc, struct error *err)
{
    return rc < 0 ? error_no_memory(err) : 0;
}

static int add_option(struct request *request, const char *name, const char *value,
                      struct error *err)
{
    if (!name)
        return error_no_memory(err);
    return pushed(vector_push(&request->options, (struct request_option){name, value}), err);
}

static int add_assignment(struct request *request, const char *text, struct error *err)
{
    size_t length = strcspn(text, "=");

    return add_option(request, arena_strndup(&request->arena, text, length),
                      text[length] ? text + length + 1 : NULL, err);
}

static int add_script(struct request *request, struct request_script script, struct error *err)
{
    return pushed(vector_push(&request->scripts, script), err);
}

static int add_command(struct request *request, const char *line, struct error *err)
{
    struct request_target target = {0};
    int rc = words_split(line, &request->arena, &target.command, err);

    return rc < 0 ? rc : pushed(vector_push(&request->targets, target), err);
}

/* pids: PID {, PID} */
static int add_processes(struct request *request, const char *text, struct error *err)
{
    char *end;
    int rc;

    for (const char *at = text;; at = end + 1) {
        long pid = strtol(at, &end, 10);

        if ((*end && *end != ',') || pid <= 0 || pid > INT_MAX)
            return error_set(err, -EINVAL, "invalid pid: %s", text);
        rc = pushed(vector_push(&request->targets, (struct request_target){.pid = (int)pid}), err);
        if (rc < 0 || !*end)
            return rc;
    }
}

/* The modes are in order of precedence. */
static int choose_mode(struct request *request, enum request_mode mode)
{
    if (mode > request->mode)
        request->mode = mode;
    return 0;
}

static int apply_flag(struct request *request, const struct flag *flag, const char *operand,
                      struct error *err)
{
    if (flag->option)
        return add_option(request, flag->option, flag->operand ? operand : NULL, err);
    if (strchr("nfmPi", flag->letter))
        return add_script(request, (struct request_script){flag->letter, NULL, operand}, err);
    switch (flag->letter) {
    case 's':
        return add_script(request, (struct request_script){'s', operand, NULL}, err);
    case 'c':
        return add_command(request, operand, err);
    case 'p':
        return add_processes(request, operand, err);
    case 'x':
        return add_assignment(request, operand, err);
    case 'o':
        request->output = operand;
        return 0;
    case 'v':
        request->is_verbose = true;
        return 0;
    case 'e':
        return choose_mode(request, REQUEST_COMPILE);
    case 'l':
        return choose_mode(request, REQUEST_LIST);
    case 'V':
        return choose_mode(request, REQUEST_VERSION);
    default:
        return choose_mode(request, REQUEST_HELP);
    }
}

static const struct flag *find_flag(int letter)
{
    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++)
        if (flag->letter == letter)
            return flag;
    return NULL;
}

enum {
    FLAG_BEGIN = UCHAR_MAX + 1, /* these have no letter */
    FLAG_END
};

static int parse_flags(struct request *request, int argc, char **argv, struct error *err)
{
    static const struct option long_flags[] = {{"help", no_argument, NULL, 'h'},
                                               {"version", no_argument, NULL, 'V'},
                                               {"begin", required_argument, NULL, FLAG_BEGIN},
                                               {"end", required_argument, NULL, FLAG_END},
                                               {0}};
    char letters[2 * ARRAY_LENGTH(flags) + 3] = "-:"; /* "-" yields each other word as letter 1 */
    size_t length = strlen(letters);
    int rc = 0;

    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++) {
        letters[length++] = flag->letter;
        if (flag->operand)
            letters[length++] = ':';
    }
    for (int letter;
         rc == 0 && (letter = getopt_long(argc, argv, letters, long_flags, NULL)) > 0;) {
        const struct flag *flag = find_flag(letter);

        if (flag)
            rc = apply_flag(request, flag, optarg, err);
        else if (letter == 1)
            rc = pushed(vector_push(&request->arguments, optarg), err);
        else if (letter == FLAG_BEGIN || letter == FLAG_END)
            *(letter == FLAG_BEGIN ? &request->begin : &request->end) = optarg;
        else if (letter == ':' && optopt >= FLAG_BEGIN)
            rc = error_set(err, -EINVAL, "%s needs a time", argv[optind - 1]);
        else if (letter == ':')
            rc = error_set(err, -EINVAL, "-%c needs an argument", optopt);
        else if (optopt)
            rc = error_set(err, -EINVAL, "unknown flag -%c", optopt);
        else
            rc = error_set(err, -EINVAL, "unknown flag %s", argv[optind - 1]);
    }
    while (rc == 0 && optind < argc)
        rc = pushed(vector_push(&request->arguments, argv[optind++]), err);
    return rc;
}

/* Linux passes all the flags of a line such as "#!/usr/bin/dowse -q -s" as one argument. */
static bool has_joined_flags(int argc, char **argv)
{
    const char *last = argc > 2 && argv[1][0] == '-' ? strrchr(argv[1], ' ') : NULL;

    return last && last[1] == '-' && last[strlen(last) - 1] == 's';
}

static int split_joined_flags(struct request *request, int *argc, char ***argv, struct error *err)
{
    char **words;
    size_t count = 0;
    int rc = words_split((*argv)[1], &request->arena, &words, err);

    if (rc < 0)
        return rc;
    while (words[count])
        count++;

    char **all = arena_array(&request->arena, (size_t)*argc + count, sizeof(*all));
    if (!all)
        return error_no_memory(err);
    all[0] = (*argv)[0];
    memcpy(all + 1, words, count * sizeof(*all));
    memcpy(all + 1 + count, *argv + 2, (size_t)(*argc - 2) * sizeof(*all));
    *argc += (int)count - 1;
    *argv = all;
    return 0;
}

/* Takes "options", "tools" or "tool NAME" off the front of the command line. */
static int parse_tool(struct request *request, int *argc, char ***argv, struct error *err)
{
    const char *word = *argc > 1 ? (*argv)[1] : "";
    int rc;

    if (strcmp(word, "options") == 0)
        return choose_mode(request, REQUEST_OPTIONS);
    if (strcmp(word, "tools") == 0)
        return choose_mode(request, REQUEST_TOOLS);
    if (strcmp(word, "tool") != 0)
        return 0;
    if (*argc < 3)
        return error_set(err, -EINVAL, "dowse tool needs a name; dowse tools lists them");
    rc = tools_find((*argv)[2], &request->tool, err);
    if (rc < 0)
        return rc;
    *argc -= 2;
    *argv += 2;
    return add_script(
        request, (struct request_script){'s', request->tool->name, request->tool->script}, err);
}

/* Takes the command's name, and a replay's traces, which come before its flags. */
static int parse_command(struct request *request, int *argc, char ***argv, struct error *err)
{
    int used = 1;

    if (strcmp((*argv)[1], "record") == 0)
        request->command = COMMAND_RECORD;
    else if (strcmp((*argv)[1], "replay") == 0)
        request->command = COMMAND_REPLAY;
    else
        return 0;
    while (request->command == COMMAND_REPLAY && used + 1 < *argc && (*argv)[used + 1][0] != '-')
        if (vector_push(&request->traces, (*argv)[++used]) < 0)
            return error_no_memory(err);
    *argc -= used;
    *argv += used;
    return 0;
}

/* With none before the flags, the first other word is the trace. */
static int check_replay(struct request *request, struct error *err)
{
    const char **words = request->arguments.items;

    if (request->targets.count)
        return error_set(err, -EINVAL, "replay takes neither -c nor -p");
    if (request->traces.count)
        return 0;
    if (request->arguments.count == 0)
        return error_set(err, -EINVAL, "replay needs the folder of a trace");
    if (vector_push(&request->traces, words[0]) < 0)
        return error_no_memory(err);
    memmove((void *)words, (void *)(words + 1), --request->arguments.count * sizeof(*words));
    return 0;
}

static int check_request(struct request *request, struct error *err)
{
    if (request->mode >= REQUEST_VERSION)
        return 0;
    if (request->command == COMMAND_REPLAY)
        return check_replay(request, err);
    if (request->begin || request->end)
        return error_set(err, -EINVAL, "only replay takes --begin and --end");
    if (request->command == COMMAND_RECORD && request->mode == REQUEST_TRACE && !request->output)
        return error_set(err, -EINVAL, "record needs -o and the folder to write");
    if (!request->scripts.count && request->mode != REQUEST_LIST)
        return error_set(err, -EINVAL, "no probes specified: give a script with -n or -s");
    return 0;
}

int request_parse(struct request *request, int argc, char **argv, struct error *err)
{
    int rc = parse_command(request, &argc, &argv, err);

    if (rc == 0 && request->command == COMMAND_TRACE)
        rc = parse_tool(request, &argc, &argv, err);
    if (rc == 0 && has_joined_flags(argc, argv))
        rc = split_joined_flags(request, &argc, &argv, err);
    if (rc == 0)
        rc = parse_flags(request, argc, argv, err);
    return rc < 0 ? rc : check_request(request, err);
}

void request_release(struct request *request)
{
    vector_release(&request->options);
    vector_release(&request->targets);
    vector_release(&request->traces);
    vector_release(&request->scripts);
    vector_release(&request->arguments);
    arena_release(&request->arena);
}

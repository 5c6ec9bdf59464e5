/*
 * main.c - the dowse command: chooses a subcommand, and turns its failure into an exit status.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "cli/client.h"
#include "cli/doctor/doctor.h"
#include "cli/modules.h"
#include "cli/signals.h"
#include "cli/tools.h"
#include "cli/trace.h"

enum {
    STATUS_ERROR = 1,
    STATUS_USAGE = 2
};

/* Otherwise the next file that dowse opens would receive its messages or its results. */
static void fill_closed_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

static void print_options(void)
{
    struct text listing = {0};

    options_describe(&listing);
    fputs(text_string(&listing), stdout);
    text_release(&listing);
}

static int print_about(const struct request *request, struct error *err)
{
    if (request->mode == REQUEST_TOOLS)
        tools_print_list(stdout);
    else if (request->mode == REQUEST_OPTIONS)
        print_options();
    else if (request->mode == REQUEST_HELP && request->tool)
        tool_print_help(request->tool, stdout);
    else if (request->mode == REQUEST_HELP)
        request_print_usage(stdout);
    else
        printf("dowse %s\n", dowse_version());
    return client_flush(err);
}

/* These have flags of their own. argv[0] is the subcommand's name. */
typedef int subcommand(int argc, char **argv, bool *is_misused, struct error *err);

static int run_subcommand(subcommand *run, int argc, char **argv)
{
    struct error err;
    bool is_misused = false;
    int rc = run(argc - 1, argv + 1, &is_misused, &err);

    if (rc >= 0)
        return rc;
    client_say(err.message);
    return is_misused ? STATUS_USAGE : STATUS_ERROR;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct error err;

    if (argc < 2) {
        request_print_usage(stderr);
        return STATUS_USAGE;
    }
    fill_closed_streams();
    if (strcmp(argv[1], "module") == 0)
        return run_subcommand(modules_run, argc, argv);
    if (strcmp(argv[1], "doctor") == 0)
        return run_subcommand(doctor_run, argc, argv);

    int rc = request_parse(&request, argc, argv, &err);
    bool is_misused = rc == -EINVAL;

    if (rc == 0)
        rc = request.mode >= REQUEST_VERSION ? print_about(&request, &err)
                                             : trace_run(&request, &err);
    request_release(&request);
    if (rc >= 0)
        return rc;
    if (rc == -EPIPE)
        signals_end_if_pipe_closed();
    client_say(err.message);
    if (!is_misused)
        return STATUS_ERROR;
    fputs("Usage: dowse [flags] [macro arguments]; dowse --help lists the flags.\n", stderr);
    return STATUS_USAGE;
}

#include "trace/ctf/salvage.h"

#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/ctf/foreign_child.h"
#include "trace/ctf/foreign_merge.h"
#include "trace/ctf/salvage_trial.h"

enum {
    MOST_FINDINGS_NAMED = 4
};

struct workshop {
    char root[PATH_MAX];
    struct arena arena;
    struct text findings;
    size_t finding_count;
};

static void note(struct workshop *workshop, const struct error *damage)
{
    if (workshop->finding_count++ < MOST_FINDINGS_NAMED)
        text_printf(&workshop->findings, "%s%s", workshop->findings.length ? "; " : "",
                    damage->message);
}

/* Where the metadata is damaged, a stream's failure says nothing about the stream. */
static int salvage_streams(struct workshop *workshop, const struct salvage *salvage,
                           const char *stand_in, bool is_metadata_sound)
{
    const struct foreign_folder *folder = salvage->folder;

    for (struct foreign_file *file = folder->files; file < folder->files + folder->file_count;
         file++) {
        const char *path = arena_printf(&workshop->arena, "%s/%s", stand_in, file->name);
        struct error damage;
        int rc = path ? salvage_stream(salvage, file, path, &damage) : -ENOMEM;

        if (rc < 0)
            return rc;
        if (rc > 0 ? is_metadata_sound : foreign_folder_check_index(folder, file, &damage) < 0)
            note(workshop, &damage);
    }
    return 0;
}

/* Points the folder at its stand-in, which has no index. One with nothing sound gets no streams. */
static int salvage_folder(struct workshop *workshop, const struct foreign_input *input,
                          size_t number)
{
    struct foreign_folder *folder = &input->folders[number];
    struct arena *arena = &workshop->arena;
    const char *stand_in = arena_printf(arena, "%s/%zu", workshop->root, number);
    const char *metadata = arena_printf(arena, "%zu/metadata", number);
    struct salvage salvage = {.reader = input->reader,
                              .folder = folder,
                              .trial_path =
                                  arena_printf(arena, "%s/" TRIAL_FOLDER, workshop->root)};
    struct error damage;

    if (!stand_in || !metadata || !salvage.trial_path)
        return -ENOMEM;

    int rc = mkdir(stand_in, 0700) < 0 ? -errno : salvage_metadata(&salvage, &damage);
    if (rc > 0)
        note(workshop, &damage);
    if (rc >= 0 && salvage.metadata.length)
        rc = salvage_streams(workshop, &salvage, stand_in, rc == 0);
    else
        text_puts(&salvage.metadata, CTF_SIGNATURE LEAST_TRACE);
    if (rc >= 0)
        rc = trial_write(metadata, &salvage.metadata);
    folder->real = stand_in;
    text_release(&salvage.metadata);
    text_release(&salvage.outline);
    return rc;
}

static void give_up(const struct foreign_input *input, const char *folder, int code)
{
    struct error err;

    error_format(&err, "the trace %s is damaged, and to find where needs room in %s ($TMPDIR): %s",
                 input->folders->path, folder, strerror(-code));
    foreign_send_word(WIRE_DAMAGE, err.message);
    foreign_send_word(WIRE_END, "");
}

static void work(const struct foreign_input *input, const struct foreign_tally *sent,
                 const char *root)
{
    struct workshop workshop = {0};
    bool is_ready = realpath(root, workshop.root) && chdir(root) == 0;
    int rc = is_ready && mkdir(TRIAL_FOLDER, 0700) == 0 ? 0 : -errno;

    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; rc == 0 && i < input->folder_count; i++)
        rc = salvage_folder(&workshop, input, i);
    if (rc < 0) {
        give_up(input, root, rc);
        return;
    }
    if (workshop.finding_count > MOST_FINDINGS_NAMED)
        text_printf(&workshop.findings, "; and so on, in %zu files", workshop.finding_count);
    if (workshop.finding_count)
        foreign_send_word(WIRE_DAMAGE, text_string(&workshop.findings));
    foreign_send_rest(input, sent);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

/* Returns once the worker and all its children are gone. They go early if dowse does. */
static void supervise(pid_t worker, int lifeline)
{
    struct pollfd ends[] = {{.fd = lifeline}, {.fd = FOREIGN_CHILD_FD}};

    setpgid(worker, worker);
    poll(ends, ARRAY_LENGTH(ends), -1);
    kill(-worker, SIGKILL);
    poll(ends, 1, -1);
    foreign_child_wait(worker);
}

/* This process only clears up, so that the copies go however dowse or the library ends. */
void salvage(const struct foreign_input *input, const struct foreign_tally *sent)
{
    const char *named = getenv("TMPDIR");
    const char *parent = named && *named ? named : "/tmp";
    char root[PATH_MAX];
    int lifeline[2];

    snprintf(root, sizeof(root), "%s/dowse-XXXXXX", parent);
    if (pipe(lifeline) < 0 || !mkdtemp(root)) {
        give_up(input, parent, -errno);
        return;
    }

    pid_t worker = fork();
    if (worker == 0) {
        setpgid(0, 0);
        work(input, sent, root);
        _exit(0);
    }
    close(lifeline[1]);
    if (worker > 0)
        supervise(worker, lifeline[0]);
    nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/*
 * tree.c - the tree's members and their spaces, and the event loop.
 */
#include <fcntl.h>
#include <linux/kcmp.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/clock.h"
#include "target/tree_private.h"

enum {
    ENDINGS_AT_ONCE = 64,
    MANY_DESCRIPTORS = 16384,
    /* A record may wait in its ring for one collection, behind a firing that is in progress. */
    OLDEST_SPACE = 2,
};

int tree_create(const struct options *options, struct tree_owner owner, struct tree **out,
                struct error *err)
{
    struct tree *tree = malloc(sizeof(*tree));

    if (!tree)
        return error_no_memory(err);
    *tree = (struct tree){options, owner, .endings = epoll_create1(EPOLL_CLOEXEC)};
    if (tree->endings < 0) {
        free(tree);
        return error_errno(err, "cannot create an epoll descriptor");
    }
    getrlimit(RLIMIT_NOFILE, &tree->first_descriptor_limit);
    *out = tree;
    return 0;
}

void tree_destroy(struct tree *tree)
{
    if (!tree)
        return;
    for (size_t i = 0; i < tree->members.count; i++)
        if (!tree->members.items[i]->is_named)
            target_destroy(tree->members.items[i]);
    for (size_t i = 0; i < tree->named.count; i++)
        target_destroy(tree->named.items[i]);
    for (size_t i = 0; i < tree->spaces.count; i++)
        space_destroy(tree->spaces.items[i].space);
    vector_release(&tree->members);
    vector_release(&tree->named);
    vector_release(&tree->refused);
    vector_release(&tree->spaces);
    vector_release(&tree->files.files);
    close(tree->endings);
    free(tree);
}

void tree_report(const struct tree *tree, int pid, int rc, struct error *why)
{
    if (rc >= 0 || rc == -ESRCH || rc == -EINTR)
        return;
    error_prefix(why, "pid %d is not fully traced", pid);
    tree->owner.notice(tree->owner.context, why->message);
}

int tree_progress(const struct tree *tree, const char *unit, size_t done, size_t total,
                  struct error *err)
{
    return tree->owner.progress(tree->owner.context, unit, done, total, err);
}

int tree_observe(struct tree *tree, const struct tree_observer *observer, struct error *err)
{
    if (tree->observer_count == TREE_MOST_OBSERVERS)
        return error_set(err, -E2BIG, "too many engines observe these processes");
    tree->observers[tree->observer_count++] = observer;
    return 0;
}

void tree_ignore(struct tree *tree, const struct tree_observer *observer)
{
    size_t kept = 0;

    for (size_t i = 0; i < tree->observer_count; i++)
        if (tree->observers[i] != observer)
            tree->observers[kept++] = tree->observers[i];
    tree->observer_count = kept;
}

/* The index of the first space whose number is no less. */
static size_t place_of_space(const struct tree *tree, uint32_t number)
{
    size_t low = 0;

    for (size_t high = tree->spaces.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (tree->spaces.items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct space *tree_space(const struct tree *tree, uint32_t number)
{
    size_t at = place_of_space(tree, number);

    return at < tree->spaces.count && tree->spaces.items[at].number == number
               ? tree->spaces.items[at].space
               : NULL;
}

struct space *tree_space_of_pid(const struct tree *tree, int pid)
{
    for (size_t i = tree->spaces.count; i--;)
        if (space_pid(tree->spaces.items[i].space) == pid)
            return tree->spaces.items[i].space;
    return NULL;
}

size_t tree_count_ended(const struct tree *tree)
{
    return tree->spaces.count - tree->members.count;
}

void tree_free_ended(struct tree *tree)
{
    size_t kept = 0;

    for (size_t i = 0; i < tree->spaces.count; i++) {
        struct numbered_space entry = tree->spaces.items[i];

        if (entry.age && entry.age++ >= OLDEST_SPACE)
            space_destroy(entry.space);
        else
            tree->spaces.items[kept++] = entry;
    }
    tree->spaces.count = kept;
}

void tree_number_child(struct tree *tree, struct target *child)
{
    child->space_number =
        TREE_FIRST_SPACE + __atomic_add_fetch(&tree->last_space_number, 1, __ATOMIC_RELAXED);
}

int tree_enter_program(struct tree *tree, struct target *target, struct error *err)
{
    struct epoll_event ending = {.events = EPOLLIN, .data.fd = target_pid(target)};

    if (epoll_ctl(tree->endings, EPOLL_CTL_ADD, target_exit_descriptor(target), &ending) < 0)
        return error_errno(err, "cannot watch process %d", target_pid(target));
    if (vector_reserve(&tree->spaces, tree->spaces.count + 1) < 0)
        return error_no_memory(err);
    if (!target->space_number)
        tree_number_child(tree, target);

    size_t at = place_of_space(tree, target->space_number);
    struct numbered_space *entry = &tree->spaces.items[at];

    memmove(entry + 1, entry, (tree->spaces.count++ - at) * sizeof(*entry));
    *entry = (struct numbered_space){target->space_number, 0, space_retain(target->space)};
    return 0;
}

void tree_leave_program(struct tree *tree, struct target *target, enum tree_departure why)
{
    if (!tree_space(tree, target->space_number))
        return;
    for (size_t i = 0; i < tree->observer_count; i++)
        if (tree->observers[i]->forget)
            tree->observers[i]->forget(tree->observers[i]->context, target, why);
    epoll_ctl(tree->endings, EPOLL_CTL_DEL, target_exit_descriptor(target), NULL);
    tree->spaces.items[place_of_space(tree, target->space_number)].age = 1;
    space_close(target->space);
    target->space_number = 0;
}

int tree_insert(struct tree *tree, struct target *target, struct error *err)
{
    int rc = vector_reserve(&tree->members, tree->members.count + 1) < 0
                 ? error_no_memory(err)
                 : tree_enter_program(tree, target, err);

    if (rc < 0)
        target_destroy(target);
    else
        tree->members.items[tree->members.count++] = target;
    return rc;
}

void tree_hand_over(struct tree *tree)
{
    for (size_t i = 0; i < tree->observer_count; i++)
        if (tree->observers[i]->hand_over)
            tree->observers[i]->hand_over(tree->observers[i]->context);
}

void tree_lock(struct tree *tree, struct target *target)
{
    pthread_mutex_lock(&target->lock);
    tree_hand_over(tree);
}

void tree_remove(struct tree *tree, struct target *target, enum tree_departure why)
{
    size_t kept = 0;

    tree_leave_program(tree, target, why);
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i] != target)
            tree->members.items[kept++] = tree->members.items[i];
    tree->members.count = kept;
    target_unlock(target);
    if (!target->is_named)
        target_destroy(target);
}

size_t tree_count(const struct tree *tree)
{
    return tree->members.count;
}

struct target *tree_member(const struct tree *tree, size_t index)
{
    return tree->members.items[index];
}

struct target *tree_find(struct tree *tree, int pid)
{
    tree_hand_over(tree);
    for (size_t i = tree->members.count; i--;)
        if (target_pid(tree->members.items[i]) == pid)
            return tree->members.items[i];
    return NULL;
}

/* Each process takes three descriptors. A command must inherit the limit that dowse was given. */
static void allow_many_descriptors(const struct tree *tree, bool is_allowed)
{
    struct rlimit limit = tree->first_descriptor_limit;

    if (is_allowed)
        limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (!is_allowed)
        return;

    /* Once dowse has threads, each growth of its descriptor table would stall a fork for 10 ms. */
    int high =
        fcntl(tree->endings, F_DUPFD_CLOEXEC,
              limit.rlim_cur < MANY_DESCRIPTORS ? (int)limit.rlim_cur - 1 : MANY_DESCRIPTORS - 1);

    if (high >= 0)
        close(high);
}

static int insert_named(struct tree *tree, struct target *target, struct error *err)
{
    if (vector_reserve(&tree->named, tree->named.count + 1) < 0) {
        target_destroy(target);
        return error_no_memory(err);
    }

    int rc = tree_insert(tree, target, err);

    if (rc == 0) {
        target->is_named = true;
        tree->named.items[tree->named.count++] = target;
    }
    return rc;
}

int tree_spawn(struct tree *tree, char *const *argv, struct target **out, struct error *err)
{
    allow_many_descriptors(tree, false);

    int rc = target_spawn(argv, &tree->files, out, err);

    return rc < 0 ? rc : insert_named(tree, *out, err);
}

int tree_attach(struct tree *tree, int pid, struct target **out, struct error *err)
{
    *out = tree_find(tree, pid);
    if (*out && !(*out)->is_named) {
        if (vector_push(&tree->named, *out) < 0)
            return error_no_memory(err);
        (*out)->is_named = true;
        (*out)->named_pid = pid;
    }
    if (*out)
        return 0;
    if (tree->members.count)
        allow_many_descriptors(tree, true);

    int rc = target_open(pid, &tree->files, out, err);

    return rc < 0 ? rc : insert_named(tree, *out, err);
}

int tree_open_descendant(struct tree *tree, int pid, int named_pid, struct target **out,
                         struct error *err)
{
    int rc = target_open(pid, &tree->files, out, err);

    if (rc < 0)
        return rc;
    (*out)->named_pid = named_pid;
    return tree_insert(tree, *out, err);
}

/* A vfork child has its parent's probes, in the same memory, and is followed through its exec. */
static bool is_new_descendant(struct tree *tree, int parent, int pid)
{
    for (size_t i = 0; i < tree->refused.count; i++)
        if (tree->refused.items[i] == pid)
            return false;
    return pid != getpid() && !tree_find(tree, pid) &&
           syscall(SYS_kcmp, parent, pid, KCMP_VM, 0, 0) != 0;
}

/* The descendants of one that refuses may be willing, as under sudo and su. */
static void find_children_of(struct tree *tree, int parent, int named_pid)
{
    procfs_tids children = {0};
    struct error why;

    procfs_children(parent, &children);
    for (size_t i = 0; i < children.count; i++) {
        struct target *child;
        int pid = children.items[i];

        if (!is_new_descendant(tree, parent, pid))
            continue;

        int rc = tree_open_descendant(tree, pid, named_pid, &child, &why);

        if (rc == 0 || rc == -ESRCH || vector_push(&tree->refused, pid) < 0)
            continue;
        error_prefix(&why, "pid %d is not traced", pid);
        tree->owner.notice(tree->owner.context, why.message);
        find_children_of(tree, pid, named_pid);
    }
    vector_release(&children);
}

void tree_find_children(struct tree *tree, const struct target *parent)
{
    if (!tree->options->follow)
        return;
    allow_many_descriptors(tree, true);
    find_children_of(tree, target_pid(parent), parent->named_pid);
}

bool tree_has_untraced_children(struct tree *tree, struct target *target)
{
    procfs_tids children = {0};
    bool found = target_has_reaped_child(target);

    if (!found && !target->has_ended)
        procfs_children(target_pid(target), &children);
    /* A shell's only child may be dowse. */
    for (size_t i = 0; !found && i < children.count; i++)
        found = children.items[i] != getpid() && !tree_find(tree, children.items[i]);
    vector_release(&children);
    return found;
}

void tree_find_descendants(struct tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++)
        tree_find_children(tree, tree->members.items[i]);
}

void tree_serve(struct tree *tree)
{
    tree_hand_over(tree);
    for (size_t i = 0; i < tree->observer_count; i++)
        if (tree->observers[i]->serve)
            tree->observers[i]->serve(tree->observers[i]->context);
}

static void remove_ended(struct tree *tree)
{
    struct epoll_event endings[ENDINGS_AT_ONCE];
    int count = epoll_wait(tree->endings, endings, ENDINGS_AT_ONCE, 0);

    for (int i = 0; i < count; i++) {
        /* An older member has the pid, if it has been used again already. */
        for (size_t k = 0; k < tree->members.count; k++) {
            struct target *target = tree->members.items[k];

            if (target_pid(target) != endings[i].data.fd)
                continue;
            tree_lock(tree, target);
            if (target_has_ended(target, NULL))
                tree_remove(tree, target, TREE_ENDED);
            else
                target_unlock(target);
            break;
        }
    }
}

int tree_wait(struct tree *tree, int64_t nanoseconds, struct error *err)
{
    struct timespec timeout = {nanoseconds / NANOSECONDS_PER_SECOND,
                               nanoseconds % NANOSECONDS_PER_SECOND};
    struct pollfd watched[1 + 2 * TREE_MOST_OBSERVERS] = {{tree->endings, POLLIN, 0}};
    size_t count = 1;

    for (size_t i = 0; i < tree->observer_count; i++)
        for (size_t k = 0; k < ARRAY_LENGTH(tree->observers[i]->descriptors); k++)
            watched[count++] = (struct pollfd){tree->observers[i]->descriptors[k], POLLIN, 0};
    if (ppoll(watched, count, &timeout, NULL) < 0 && errno != EINTR)
        return error_errno(err, "cannot wait for the traced processes");
    tree_serve(tree);
    if (watched[0].revents)
        remove_ended(tree);
    if (tree->second_look && clock_from_kernel(CLOCK_MONOTONIC) > tree->second_look) {
        tree->second_look = 0;
        tree_catch_up(tree);
    }
    return 0;
}

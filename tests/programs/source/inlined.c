/*
 * Small functions that an optimiser inlines, clones, splits and unrolls. Each prints its arguments,
 * as "NAME A B", so the output says what a probe must see. A comment such as LINE:name marks a line
 * for the tests to find.
 */
#include <stdio.h>

struct pair {
    int left;
    long right;
};

static volatile long sink;
static volatile double last_weight;
static long seen[4096][3];
static const char *seen_names[4096];
static int seen_count;

static __attribute__((noinline)) void note(const char *name, long a, long b)
{
    seen_names[seen_count] = name;
    seen[seen_count][0] = a;
    seen[seen_count++][1] = b;
}

static inline int bump(int value, long step)
{
    note("bump", value, step);
    sink = value + step;
    return value + (int)step;
}

static inline __attribute__((always_inline)) long always(long value, long scale)
{
    long product = value * scale;

    note("always", value, scale);
    sink = value + scale; /* LINE:always */
    return product;
}

static inline long of_pair(struct pair pair)
{
    note("of_pair", pair.left, pair.right);
    sink = pair.left + pair.right;
    return pair.left;
}

/* gcc drops the constant, so `value` moves to the first register. clang does, and keeps the name.
 */
static __attribute__((noinline)) long cloned(int mode, long value, long other)
{
    for (int i = 0; i < mode; i++)
        sink += value + other;
    note("cloned", value, other);
    return value * mode;
}

/* gcc splits off the slow part, and inlines only the test. */
long split(long count, long factor)
{
    if (__builtin_expect(count < 5, 1))
        return 1;
    for (long i = 0; i < count; i++) {
        sink += i * factor;
        if (sink == 77777)
            fprintf(stderr, "%ld %ld\n", i, count);
        if (sink == 99999)
            fprintf(stderr, "x%ld %ld\n", i, factor);
    }
    fflush(stdout);
    fflush(stderr);
    return count;
}

int (*volatile bump_pointer)(int, long) = bump;
long (*volatile split_pointer)(long, long) = split;

#define TWO_STATEMENTS(value)    \
    do {                         \
        sink += (value);         \
        note("macro", value, 0); \
    } while (0)

static __attribute__((noinline)) long walk(int count, double weight)
{
    static int visits = 40;
    long total = 0;

    for (int i = 0; i < count; i++) {
        long square = (long)i * i;

        note("walk", i, square); /* LINE:loop */
        total += square + sink;
        TWO_STATEMENTS(i); /* LINE:macro */
    }
    visits++;
    sink = (long)(weight * 2); /* LINE:after */
    last_weight = weight;
    return total + visits;
}

#define CALL_SPLIT(how, count, factor) (note("split", count, factor), (int)how(count, factor))

int main(int argc, char **argv)
{
    int total = bump_pointer(-argc, 7);

    (void)argv;
    for (int i = 0; i < 9 * argc; i++)
        total = bump(total, i);
    total = bump(total, 100);
    for (int i = 0; i < 3 * argc; i++)
        total += (int)always(total, 2) + (int)of_pair((struct pair){i - 1, total});
    for (long i = 0; i < argc + 2; i++)
        total += (int)cloned(3, 20 + i, 500 + i);
    for (int i = 0; i < 8 * argc; i++)
        total += CALL_SPLIT(split, i, argc);
    total += CALL_SPLIT(split, 9L * argc, 4);
    total += CALL_SPLIT(split_pointer, 2, 3);
    total += CALL_SPLIT(split_pointer, 6, 3);
    sink = total + walk(5 * argc, argc + 0.5);
    for (int i = 0; i < seen_count; i++)
        printf("%s %ld %ld\n", seen_names[i], seen[i][0], seen[i][1]);
    return 0;
}

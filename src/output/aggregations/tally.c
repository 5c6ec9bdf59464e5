#include "output/aggregations/tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

/* A histogram keeps only the run of buckets that it has touched. */
struct window {
    int64_t *totals;
    uint32_t first;
    uint32_t count;
};

struct extreme {
    int64_t value;
    bool is_set;
};

/* The other functions keep the probe's words. */
enum {
    WORD_COUNT,
    WORD_SUM,
    WORD_SQUARES_LOW,
    WORD_SQUARES_HIGH
};

static bool is_extreme(const struct aggregating *how)
{
    return how->function == AGGREGATE_MIN || how->function == AGGREGATE_MAX;
}

size_t tally_size(const struct aggregating *how)
{
    if (aggregating_is_histogram(how->function))
        return sizeof(struct window);
    if (is_extreme(how))
        return sizeof(struct extreme);
    return aggregating_words(how->function) * sizeof(uint64_t);
}

static int widen_window(struct window *window, uint32_t bucket)
{
    uint32_t old_first = window->count ? window->first : bucket;
    uint32_t old_end = old_first + window->count;
    uint32_t first = bucket < old_first ? bucket : old_first;
    uint32_t end = bucket >= old_end ? bucket + 1 : old_end;
    int64_t *totals = calloc(end - first, sizeof(*totals));

    if (!totals)
        return -ENOMEM;
    if (window->count)
        memcpy(totals + (old_first - first), window->totals, window->count * sizeof(*totals));
    free(window->totals);
    *window = (struct window){totals, first, end - first};
    return 0;
}

static int add_to_window(struct window *window, uint32_t bucket, uint64_t weight)
{
    if (bucket - window->first >= window->count && widen_window(window, bucket) < 0)
        return -ENOMEM;

    int64_t *total = &window->totals[bucket - window->first];
    *total = (int64_t)((uint64_t)*total + weight);
    return 0;
}

static void add_to_extreme(const struct aggregating *how, struct extreme *extreme, int64_t value)
{
    if (!extreme->is_set || (value < extreme->value) == (how->function == AGGREGATE_MIN))
        *extreme = (struct extreme){value, true};
}

int tally_add(const struct aggregating *how, void *tally, uint32_t bucket, const uint64_t *words)
{
    uint64_t *sums = tally;

    if (aggregating_is_histogram(how->function))
        return add_to_window(tally, bucket, words[0]);
    if (is_extreme(how)) {
        add_to_extreme(how, tally, (int64_t)words[0]);
        return 0;
    }
    for (unsigned i = 0; i < aggregating_words(how->function); i++)
        sums[i] += words[i];
    if (how->function == AGGREGATE_STDDEV && sums[WORD_SQUARES_LOW] < words[WORD_SQUARES_LOW])
        sums[WORD_SQUARES_HIGH]++;
    return 0;
}

void tally_clear(const struct aggregating *how, void *tally)
{
    if (aggregating_is_histogram(how->function))
        free(((struct window *)tally)->totals);
    memset(tally, 0, tally_size(how));
}

static int64_t divide(int64_t amount, int64_t divisor)
{
    if (divisor == 0)
        return 0;
    return divisor == -1 ? (int64_t)(0 - (uint64_t)amount) : amount / divisor;
}

static uint64_t square_root(uint128 square)
{
    uint64_t root = 0;

    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
        if ((uint128)(root | bit) * (root | bit) <= square)
            root |= bit;
    return root;
}

/* The mean is never rounded on its own: that would swamp a small spread of large values. */
static int64_t standard_deviation(const uint64_t *words)
{
    uint128 squares = (uint128)words[WORD_SQUARES_HIGH] << 64 | words[WORD_SQUARES_LOW];
    uint64_t sum = (int64_t)words[WORD_SUM] < 0 ? -words[WORD_SUM] : words[WORD_SUM];
    uint64_t count = words[WORD_COUNT];

    if (count == 0)
        return 0;

    uint128 explained = ((uint128)sum * sum + count - 1) / count;
    return squares > explained ? (int64_t)square_root((squares - explained) / count) : 0;
}

static int64_t plain_value(const struct result *result)
{
    const uint64_t *words = result->tally;

    if (!words)
        return 0;
    if (is_extreme(result->how))
        return ((const struct extreme *)result->tally)->value;
    if (result->how->function == AGGREGATE_AVG)
        return divide((int64_t)words[WORD_SUM], (int64_t)words[WORD_COUNT]);
    if (result->how->function == AGGREGATE_STDDEV)
        return standard_deviation(words);
    return (int64_t)words[0];
}

int64_t result_normalize(const struct result *result, int64_t amount)
{
    return result->divisor == 1 ? amount : divide(amount, result->divisor);
}

int64_t result_value(const struct result *result)
{
    return result_normalize(result, plain_value(result));
}

int64_t result_bucket(const struct result *result, uint32_t bucket)
{
    const struct window *window = result->tally;

    if (!window || bucket - window->first >= window->count)
        return 0;
    return window->totals[bucket - window->first];
}

bool result_span(const struct result *result, uint32_t *first, uint32_t *last)
{
    const struct window *window = result->tally;
    bool found = false;

    for (uint32_t i = 0; window && i < window->count; i++) {
        if (!window->totals[i])
            continue;
        *last = window->first + i;
        if (!found)
            *first = *last;
        found = true;
    }
    return found;
}

/* What each value in a bucket is taken to be. */
static int64_t bucket_worth(const struct aggregating *how, uint32_t bucket)
{
    bool overflows = how->function == AGGREGATE_LQUANTIZE && bucket > (uint32_t)how->levels;

    return aggregating_bucket_value(how, bucket) + overflows;
}

/* `zeros` receives the weight that adds nothing to the sum, which breaks ties. */
static long double weigh(const struct result *result, int64_t *zeros)
{
    const struct window *window = result->tally;
    long double sum = 0;

    *zeros = 0;
    if (!aggregating_is_histogram(result->how->function))
        return (long double)plain_value(result);
    for (uint32_t i = 0; window && i < window->count; i++) {
        int64_t worth = bucket_worth(result->how, window->first + i);

        sum += (long double)worth * (long double)window->totals[i];
        if (worth == 0)
            *zeros = window->totals[i];
    }
    return sum;
}

long double result_rank(const struct result *result)
{
    int64_t zeros;

    return weigh(result, &zeros);
}

int result_compare(const struct result *left, const struct result *right)
{
    int64_t left_zeros;
    int64_t right_zeros;
    long double left_rank = weigh(left, &left_zeros);
    long double right_rank = weigh(right, &right_zeros);

    if (left_rank != right_rank)
        return left_rank < right_rank ? -1 : 1;
    return (left_zeros > right_zeros) - (left_zeros < right_zeros);
}

const char *tally_function_name(const struct aggregating *how)
{
#define AGGREGATING(NAME, name, operands, words) #name,
    static const char *const names[] = {AGGREGATING_FUNCTIONS(AGGREGATING)};
#undef AGGREGATING
    return names[how->function];
}

/* Below zero, a bucket is known by its top; elsewhere, and always for lquantize, by its bottom. */
int64_t tally_bucket_top(const struct aggregating *how, uint32_t bucket)
{
    int64_t next = aggregating_bucket_value(how, bucket + 1);

    if (next > 0 || how->function == AGGREGATE_LQUANTIZE)
        return next - 1;
    return aggregating_bucket_value(how, bucket);
}

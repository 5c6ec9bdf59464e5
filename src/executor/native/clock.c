#include "executor/native/clock.h"

#include <stdio.h>
#include <string.h>

#include "runtime/clock.h"

enum {
    SAMPLES = 8,
    FIRST_BASELINE = 200000,
    LONGEST_INTERVAL = NANOSECONDS_PER_SECOND
};

#define SCALE_UNIT 4294967296.0

static uint64_t read_clock(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* The kernel offers the counter as a clock only while it is steady and equal on every CPU. */
static bool cycles_are_steady(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    char name[32];
    bool found = false;

    if (!file)
        return false;
    while (!found && fscanf(file, "%31s", name) == 1)
        found = !strcmp(name, "tsc");
    fclose(file);
    return found;
}

/* Reads both clocks at one moment: the try that was least interrupted. */
static struct clock_rate measure(void)
{
    struct clock_rate best = {0};
    uint64_t shortest = UINT64_MAX;

    for (int i = 0; i < SAMPLES; i++) {
        uint64_t before = system_cycles();
        uint64_t now = clock_monotonic();
        uint64_t taken = system_cycles() - before;

        if (taken < shortest) {
            shortest = taken;
            best = (struct clock_rate){.cycles = before + taken / 2, .nanoseconds = now};
        }
    }
    return best;
}

static double scale_between(const struct clock_rate *early, const struct clock_rate *late)
{
    return (double)(late->nanoseconds - early->nanoseconds) /
           (double)(late->cycles - early->cycles) * SCALE_UNIT;
}

static void publish(struct clock_keeper *keeper)
{
    uint32_t spare = ~load_relaxed(&keeper->shared->current) & 1;

    keeper->shared->rates[spare] = keeper->rate;
    store_release(&keeper->shared->current, spare);
}

static void publish_wall_offset(struct clock_keeper *keeper)
{
    store_relaxed(&keeper->shared->wall_offset,
                  (int64_t)(read_clock(CLOCK_REALTIME) - clock_monotonic()));
}

void clock_start(struct clock_keeper *keeper, struct clock *shared)
{
    *keeper = (struct clock_keeper){.shared = shared};
    publish_wall_offset(keeper);
    if (!cycles_are_steady())
        return;
    keeper->origin = measure();
    do
        keeper->rate = measure();
    while (keeper->rate.nanoseconds - keeper->origin.nanoseconds < FIRST_BASELINE);
    keeper->rate.scale = (int64_t)scale_between(&keeper->origin, &keeper->rate);
    publish(keeper);
}

bool clock_follow_kernel(struct clock_keeper *keeper)
{
    bool counts_cycles = keeper->rate.scale != 0;

    keeper->rate.scale = 0;
    publish(keeper);
    return counts_cycles;
}

void clock_adjust(struct clock_keeper *keeper)
{
    if (!keeper->rate.scale || clock_monotonic() < keeper->next_adjustment)
        return;

    struct clock_rate now = measure();
    uint64_t age = now.nanoseconds - keeper->origin.nanoseconds;
    uint64_t shown = clock_convert(&keeper->rate, now.cycles);

    /* A stop of the counter, as in a suspend, is the one thing that steering cannot undo. */
    int64_t error = (int64_t)(now.nanoseconds - shown);
    if (error > LONGEST_INTERVAL / 100 || error < -LONGEST_INTERVAL / 100) {
        keeper->origin = now;
        keeper->rate = (struct clock_rate){now.cycles, now.nanoseconds, keeper->rate.scale};
    } else if (age > FIRST_BASELINE) {
        double steering = 1 + (double)error / LONGEST_INTERVAL;

        keeper->rate = (struct clock_rate){
            now.cycles, shown, (int64_t)(scale_between(&keeper->origin, &now) * steering)};
        keeper->next_adjustment =
            now.nanoseconds + (age < LONGEST_INTERVAL ? age : LONGEST_INTERVAL);
    }
    publish(keeper);
    publish_wall_offset(keeper);
}

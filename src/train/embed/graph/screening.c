#include "train/embed/graph/screening.h"

#include "format/limits.h"
#include "train/data/sparse.h"
#include "train/data/user_items.h"
#include "util/host.h"
#include "util/random.h"

#define MOST_SAMPLES 30000u
#define FEWEST_SAMPLES 100u
#define MOST_USERS 256u

/* Only so many of a user's events are sampled, or one crawler would speak for a whole behavior. */
#define NEWEST_EVENTS 256u

/* Noise has less than this share of the purchases' own affinity; real views have about a quarter.
 */
#define LEAST_SHARE 0.04

/* Or it has this little affinity to itself, as a share of what chance gives. */
#define LEAST_LIFT 0.1

/* One behavior's edges from both sides, which events are compared with. */
typedef struct {
    Csr items; /* by user */
    Csr users; /* by item, sorted */
} ReferenceEdges;

/* An item that a user touched, and another of that user's from the reference edges. */
typedef struct {
    uint32_t user;
    uint32_t touched;
    uint32_t partner;
} AffinitySample;

/* How much closer a touched item is to its own partner than to a stranger's. */
typedef struct {
    double mean;
    double error;
    double chance; /* the closeness to a stranger's */
} Affinity;

static ReferenceEdges reference_new(const History *history, uint32_t behavior)
{
    Csr items = build_behavior_edges(history, behavior);

    return (ReferenceEdges){items, csr_transpose(&items)};
}

static void reference_free(ReferenceEdges *reference)
{
    csr_free(&reference->items);
    csr_free(&reference->users);
}

/* The cosine of the users of a's touched item and of b's partner, without those two users. */
static double closeness(const Csr *users, AffinitySample a, AffinitySample b)
{
    uint32_t left_size = MIN(csr_degree(users, a.touched), MOST_USERS);
    uint32_t right_size = MIN(csr_degree(users, b.partner), MOST_USERS);
    const uint32_t *left = users->column + users->start[a.touched];
    const uint32_t *right = users->column + users->start[b.partner];
    uint32_t shared = 0;

    for (uint32_t l = 0, r = 0; l < left_size && r < right_size;) {
        uint32_t user = MIN(left[l], right[r]);

        shared += left[l] == right[r] && user != a.user && user != b.user;
        l += left[l] == user;
        r += right[r] == user;
    }
    return shared == 0 ? 0 : shared / sqrt(left_size * right_size);
}

static uint32_t first_sampled(const History *history, uint32_t user)
{
    uint32_t end = history->start[user + 1];

    return end - MIN(end - history->start[user], NEWEST_EVENTS);
}

/* Evenly spaced events of the behavior, each with a random partner. */
static uint32_t draw_samples(const History *history, const Csr *partners, uint32_t behavior,
                             uint32_t events, AffinitySample *samples)
{
    uint32_t spacing = events / MOST_SAMPLES + 1;
    uint32_t wait = 0;
    uint32_t count = 0;

    for (uint32_t user = 0; user < history->shape.users; user++) {
        uint32_t choices = csr_degree(partners, user);

        for (uint32_t n = first_sampled(history, user); choices > 0 && n < history->start[user + 1];
             n++) {
            if (history->events[n].behavior != behavior || wait-- > 0)
                continue;
            wait = spacing - 1;
            samples[count] = (AffinitySample){
                user, history->events[n].item,
                partners->column[partners->start[user] + random_below(0, n, choices)]};
            count += samples[count].touched != samples[count].partner;
        }
    }
    return count;
}

static Affinity affinity(const History *history, const ReferenceEdges *reference, uint32_t behavior,
                         uint32_t events)
{
    AffinitySample *samples = NEW(AffinitySample, MOST_SAMPLES + 1);
    uint32_t drawn = draw_samples(history, &reference->items, behavior, events, samples);
    double count = 0;
    double sum = 0;
    double squares = 0;
    double chance = 0;

    for (uint32_t n = 0; n < drawn; n++) {
        AffinitySample stranger = samples[random_below(1, n, drawn)];

        if (stranger.partner == samples[n].touched)
            continue;

        double by_chance = closeness(&reference->users, samples[n], stranger);
        double gain = closeness(&reference->users, samples[n], samples[n]) - by_chance;

        count++;
        sum += gain;
        squares += gain * gain;
        chance += by_chance;
    }
    host_free(samples);
    if (count < FEWEST_SAMPLES)
        return (Affinity){0, INFINITY, 0};
    /* One more outcome, of the largest size, keeps a run of zeros from passing for certainty. */
    return (Affinity){sum / count, sqrt(squares - sum * sum / count + 1) / count, chance / count};
}

static bool is_certain(Affinity affinity)
{
    return affinity.mean > 4 * affinity.error;
}

static bool is_below(Affinity affinity, double bound)
{
    return affinity.mean + 2 * affinity.error < bound;
}

/* A small shop has too few purchases to judge by, but many stray events. */
static bool lacks_structure(const History *history, uint32_t behavior, uint32_t events)
{
    ReferenceEdges itself = reference_new(history, behavior);
    Affinity own = affinity(history, &itself, behavior, events);

    reference_free(&itself);
    return is_below(own, LEAST_LIFT * own.chance);
}

uint32_t noisy_behaviors(const History *history)
{
    Shape shape = history->shape;
    ReferenceEdges purchases = reference_new(history, shape.target);
    uint32_t events[LIMIT_BEHAVIORS] = {0};
    Affinity of[LIMIT_BEHAVIORS];
    uint32_t noisy = 0;

#pragma omp parallel for reduction(+ : events)
    for (uint32_t user = 0; user < shape.users; user++)
        for (uint32_t n = first_sampled(history, user); n < history->start[user + 1]; n++)
            events[history->events[n].behavior]++;
#pragma omp parallel for schedule(dynamic)
    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++)
        of[behavior] = affinity(history, &purchases, behavior, events[behavior]);
    reference_free(&purchases);
    for (uint32_t behavior = 0; behavior < shape.behaviors; behavior++) {
        bool unrelated = is_certain(of[shape.target]) &&
                         is_below(of[behavior], LEAST_SHARE * of[shape.target].mean);

        if (behavior != shape.target &&
            (unrelated ||
             (!is_certain(of[behavior]) && lacks_structure(history, behavior, events[behavior]))))
            noisy |= 1u << behavior;
    }
    return noisy;
}

void screen_edges(const History *history, const History *evidence, uint32_t noisy,
                  float *probability)
{
#pragma omp parallel
    {
        uint32_t *behaviors_of = NEW(uint32_t, history->shape.items);

#pragma omp for schedule(dynamic, 256)
        for (uint32_t user = 0; user < history->shape.users; user++) {
            const Event *end = evidence->events + evidence->start[user + 1];

            for (const Event *event = evidence->events + evidence->start[user]; event < end;
                 event++)
                behaviors_of[event->item] |= 1u << event->behavior;
            for (uint32_t n = history->start[user]; n < history->start[user + 1]; n++) {
                uint32_t own = 1u << history->events[n].behavior;

                if (own & noisy)
                    probability[n] = 0;
                else if (behaviors_of[history->events[n].item] & ~own & ~noisy)
                    probability[n] = 1;
            }
            for (const Event *event = evidence->events + evidence->start[user]; event < end;
                 event++)
                behaviors_of[event->item] = 0;
        }
        host_free(behaviors_of);
    }
}

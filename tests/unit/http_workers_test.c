/* The workers' fairness between owners. */
#include "http/workers.h"

#include "support/fixture.h"

#include <semaphore.h>

enum { HOG_JOBS = 20 };

static sem_t other_has_run;
static atomic_int hog_running;
static atomic_int hog_overlaps;
static atomic_int hog_finished;

static void run_hog(struct job *job, belfry_reader *reader)
{
    (void)job, (void)reader;
    hog_overlaps += hog_running++ > 0;
    sem_wait(&other_has_run);
    sem_post(&other_has_run);
    hog_running--;
    hog_finished++;
}

static void run_other(struct job *job, belfry_reader *reader)
{
    (void)job, (void)reader;
    sem_post(&other_has_run);
}

/* The hog's jobs cannot end before the other's has run, which was submitted after all of them. */
static void one_owner_occupies_one_worker(void **state)
{
    struct fixture *fixture = *state;
    sem_init(&other_has_run, 0, 0);

    struct workers *workers = workers_start(fixture->engine, 2);
    struct job hog[HOG_JOBS];
    for (size_t i = 0; i < HOG_JOBS; i++) {
        hog[i] = (struct job){run_hog, hog};
        workers_submit(workers, &hog[i]);
    }
    struct job other = {run_other, &other};
    workers_submit(workers, &other);
    workers_stop(workers);

    assert_int_equal(hog_finished, HOG_JOBS);
    assert_int_equal(hog_overlaps, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(one_owner_occupies_one_worker)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

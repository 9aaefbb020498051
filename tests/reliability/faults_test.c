/*
 * Fails the first storage call or allocation, then the second, until a run meets no fault. Each
 * run is a child, since running out of memory ends a process. What it leaves must pass the check,
 * and be the state before or after the step that it could not finish.
 */
#include "engine/engine.h"
#include "reliability/shim.h"
#include "reliability/story.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUICK_RUNS 12

/* Shared with the child. */
struct run {
    enum fault fault;
    long failing_call;
    const char *directory;
    size_t steps_done;
    long calls; /* if it came to its end */
};

/* The answers after each number of steps. */
static GPtrArray *states;

static void ignore_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                           const char *message G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

/* As a client would, it tries a second time. */
static bool take_step(belfry_reader *reader, size_t step)
{
    belfry_error error;
    for (int tries = 0; tries < 2; tries++) {
        if (story_step(reader, step, &error) == BELFRY_OK) {
            return true;
        }
    }
    return false;
}

/* So that checkpoints, which may fail too, come between logged commits. */
static void try_checkpoint(belfry *engine)
{
    belfry_error error;
    (void)engine_checkpoint(engine, &error);
}

static int tell_story(void *context)
{
    struct run *run = context;
    struct plan *plan = dlsym(RTLD_DEFAULT, "shim_plan");
    belfry *engine = NULL;
    belfry_error error;
    g_log_set_default_handler(ignore_message, NULL);
    plan->calls_left = run->failing_call;
    plan->fault = run->fault;
    if (story_open(run->directory, &engine, &error) == BELFRY_OK) {
        belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
        while (run->steps_done < story_length() && take_step(reader, run->steps_done)) {
            if (++run->steps_done % 3 == 0) {
                try_checkpoint(engine);
            }
        }
        /* After one failure, only an engine that says it needs a restart may go on refusing. */
        if (run->steps_done < story_length() && belfry_health(engine, &error) == BELFRY_OK) {
            return EXIT_FAILURE;
        }
        g_strfreev(story_answers(reader));
        belfry_reader_free(reader);
        belfry_close(engine);
    }
    run->calls = run->failing_call - plan->calls_left;
    return EXIT_SUCCESS;
}

static bool is_state(char **answers, size_t steps)
{
    return steps < states->len &&
           g_strv_equal((const char *const *)answers, g_ptr_array_index(states, steps));
}

static void expect_before_or_after(const struct run *run)
{
    g_autoptr(GString) faults = g_string_new(NULL);
    g_autofree char *file = g_build_filename(run->directory, BELFRY_DATA_FILE, NULL);
    belfry *engine = NULL;
    belfry_error error;
    if ((access(file, F_OK) == 0 &&
         belfry_check(run->directory, collect_fault, faults, &error) != BELFRY_OK) ||
        story_open(run->directory, &engine, &error) != BELFRY_OK) {
        fail_msg("call %ld: %s%s", run->failing_call, faults->str, error.message);
    }
    belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
    g_auto(GStrv) answers = story_answers(reader);
    belfry_reader_free(reader);
    belfry_close(engine);
    if (!is_state(answers, run->steps_done) && !is_state(answers, run->steps_done + 1)) {
        fail_msg("call %ld: the state is not that of step %zu", run->failing_call, run->steps_done);
    }
}

/* Returns how many calls the run counted, or LONG_MAX if it was ended. */
static long run_failing(enum fault fault, long call)
{
    struct run *run =
        mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_autofree char *directory = g_dir_make_tmp("belfry-test-XXXXXX", NULL);
    *run = (struct run){fault, call, directory, .calls = LONG_MAX};
    int status = run_in_child(tell_story, run);
    bool gave_up =
        WIFSIGNALED(status) && (WTERMSIG(status) == SIGTRAP || WTERMSIG(status) == SIGABRT);
    if (status != 0 && !(fault == FAULT_ALLOCATION && gave_up)) {
        fail_msg("call %ld, step %zu: wait status %#x", call, run->steps_done, (unsigned)status);
    }
    expect_before_or_after(run);
    long calls = run->calls;
    remove_folder(directory);
    munmap(run, sizeof *run);
    return calls;
}

static void fail_each_call(enum fault fault)
{
    long calls = run_failing(fault, INT_MAX);
    long stride = LONG_FORM ? 1 : calls / QUICK_RUNS;
    long runs = 0;
    assert_in_range(calls, 100, INT_MAX);
    for (long call = 1 + test_seed(1) % stride; run_failing(fault, call) >= call; call += stride) {
        runs++;
    }
    print_message("%ld runs, each with another call failed\n", runs);
}

static void each_storage_call_fails(void **state G_GNUC_UNUSED)
{
    fail_each_call(FAULT_IO);
}

static void each_storage_call_runs_out_of_room(void **state G_GNUC_UNUSED)
{
    fail_each_call(FAULT_SHORT);
}

static void each_write_fails_once_done(void **state G_GNUC_UNUSED)
{
    fail_each_call(FAULT_LATE);
}

static void each_allocation_fails(void **state G_GNUC_UNUSED)
{
    fail_each_call(FAULT_ALLOCATION);
}

static int learn_states(void **state G_GNUC_UNUSED)
{
    g_autofree char *directory = g_dir_make_tmp("belfry-test-XXXXXX", NULL);
    belfry *engine = NULL;
    belfry_error error;
    assert_non_null(dlsym(RTLD_DEFAULT, "shim_plan"));
    assert_int_equal(story_open(directory, &engine, &error), BELFRY_OK);
    belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
    states = g_ptr_array_new();
    g_ptr_array_add(states, story_answers(reader));
    for (size_t step = 0; step < story_length(); step++) {
        assert_int_equal(story_step(reader, step, &error), BELFRY_OK);
        g_ptr_array_add(states, story_answers(reader));
        assert_false(is_state(g_ptr_array_index(states, step + 1), step));
    }
    belfry_reader_free(reader);
    belfry_close(engine);
    remove_folder(directory);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_storage_call_fails),
                                       cmocka_unit_test(each_storage_call_runs_out_of_room),
                                       cmocka_unit_test(each_write_fails_once_done),
                                       cmocka_unit_test(each_allocation_fails)};
    return cmocka_run_group_tests(tests, learn_states, NULL);
}

/* What one user can ask for must not hold up the others. These count work, and never time it. */
#include "apply/upkeep.h"
#include "base/buffer.h"
#include "engine/engine.h"
#include "support/fixture.h"

#include <semaphore.h>

#define BATCH 10000

/* Gives Bob ids 1 to BATCH, all with the tag "a". */
static void fill_inbox(struct fixture *fixture)
{
    belfry_buffer list = {0};
    for (int i = 0; i < BATCH; i++) {
        buffer_printf(&list, "%s{'to':{'users':['bob']},'title':'t','tags':['a']}",
                      i > 0 ? "," : "");
    }
    fixture_expect(fixture,
                   fixture_try(fixture, (belfry_request){BELFRY_PUBLISH_BATCH},
                               "{'notifications':[%.*s]}", SLICE_ARGS(buffer_slice(&list))));
    belfry_buffer_free(&list);
}

/* With an empty cursor in `summary`, finds the present position. */
static void read_changes(struct fixture *fixture, belfry_changes_summary *summary)
{
    belfry_changes_query query = {summary->cursor[0] != '\0' ? summary->cursor : NULL};
    fixture_expect(fixture, belfry_read_changes(fixture->reader, (belfry_user){.id = "ann"}, &query,
                                                fixture_fresh(fixture), summary, &fixture->error));
}

static void marks_of_other_peoples_ids_end_an_answer_early(void **state)
{
    struct fixture *fixture = *state;
    belfry_changes_summary summary = {0};
    belfry_buffer ids = {0};
    fill_inbox(fixture);
    read_changes(fixture, &summary);
    for (int id = 1; id <= BATCH; id++) {
        buffer_printf(&ids, "%s%d", id > 1 ? "," : "", id);
    }
    for (int i = 0; i < 3; i++) {
        WRITE_USER(fixture, BELFRY_MARK, "ann", "{'set':{'read':true},'ids':[%.*s]}",
                   SLICE_ARGS(buffer_slice(&ids)));
    }
    belfry_buffer_free(&ids);
    PUBLISH(fixture, "{'to':{'users':['ann']},'title':'t'}");

    read_changes(fixture, &summary);
    assert_int_equal(summary.count, 0);
    assert_true(summary.more);
    read_changes(fixture, &summary);
    assert_int_equal(summary.count, 1);
    assert_false(summary.more);
}

struct fold {
    struct fixture *fixture;
    belfry_status status;
    sem_t done;
};

/* Folds Bob's flags, in a transaction that is given up, with fewer steps than he has items. */
static void fold_on_writer_thread(void *context)
{
    struct fold *fold = context;
    struct fixture *fixture = fold->fixture;
    struct replica *replica = &fixture->engine->replica;
    struct writer writer = {
        {replica->store}, &replica->index, replica_reader(replica, BELFRY_HASTY)};
    struct upkeep upkeep = {&writer, INT64_MAX};
    pair_vector queue = {0};
    VECTOR_PUSH(&queue, (struct pair){1, 1});
    writer.reader->steps_left = BATCH / 10;
    ASSERT(writer_begin(&writer, &fixture->error) == BELFRY_OK);
    reader_lock(writer.reader);
    fold->status = upkeep_fold_queued(&upkeep, &queue);
    reader_unlock(writer.reader);
    VECTOR_FREE(&queue);
    writer_free(&writer);
    belfry_reader_free(writer.reader);
    sem_post(&fold->done);
}

static belfry_status fold_cheaply(struct fixture *fixture)
{
    struct fold fold = {fixture};
    belfry_command *command = command_new(&(struct envelope){ACTION_CHECKPOINT});
    sem_init(&fold.done, 0, 0);
    assert_int_equal(
        belfry_submit(fixture->engine, command, fold_on_writer_thread, &fold, &fixture->error),
        BELFRY_OK);
    sem_wait(&fold.done);
    sem_destroy(&fold.done);
    belfry_command_free(command);
    return fold.status;
}

static void the_writer_does_not_replay_marks_that_a_reader_has(void **state)
{
    struct fixture *fixture = *state;
    fill_inbox(fixture);
    WRITE_USER(fixture, BELFRY_MARK, "bob", "{'set':{'read':true},'all':true,'tags':['a']}");
    assert_int_equal(fold_cheaply(fixture), BELFRY_OK);

    fixture_reopen(fixture);
    assert_int_equal(fold_cheaply(fixture), BELFRY_SLOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(marks_of_other_peoples_ids_end_an_answer_early),
        FIXTURE_TEST(the_writer_does_not_replay_marks_that_a_reader_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

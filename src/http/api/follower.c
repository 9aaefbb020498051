#include "http/api/follower.h"

#include <sys/epoll.h>

static void stir(struct follower *follower)
{
    follower->stirred = true;
    if (follower->resting) {
        follower->resting = false;
        exchange_resume(follower->exchange);
    }
}

static void on_watch(void *context)
{
    struct follower *follower = context;
    loop_post(&follower->exchange->shard->loop, &follower->news);
}

static void on_news(struct task *task)
{
    stir(OWNER_OF(task, struct follower, news));
}

static void on_timer(struct timer *timer)
{
    stir(OWNER_OF(timer, struct follower, timer));
}

static void dismiss(struct extension *extension)
{
    struct follower *follower = OWNER_OF(extension, struct follower, extension);
    loop_stop_sensor(&follower->exchange->shard->loop, &follower->hangup);
    follower->dismissed = true;
    stir(follower);
}

static void on_hangup(struct sensor *sensor)
{
    dismiss(&OWNER_OF(sensor, struct follower, hangup)->extension);
}

static void follower_free(struct extension *extension)
{
    struct follower *follower = OWNER_OF(extension, struct follower, extension);
    struct loop *loop = &follower->exchange->shard->loop;
    belfry_watch_free(follower->query.watch);
    loop_withdraw(loop, &follower->news);
    loop_clear_timer(&follower->timer);
    loop_stop_sensor(loop, &follower->hangup);
    g_free(follower);
}

belfry_status changes_query_parse(struct exchange *exchange, belfry_changes_query *query)
{
    *query = (belfry_changes_query){.cursor = exchange->query.values[PARAMETER_CURSOR]};
    return query_number(&exchange->query, PARAMETER_LIMIT, 1, LIMIT_CHANGES, &query->limit,
                        &exchange->error);
}

static int64_t token_expiry_ms(const struct exchange *exchange)
{
    if (!exchange->by_user) {
        return NEVER;
    }
    int64_t offset_us = g_get_monotonic_time() - g_get_real_time();
    return exchange->token_expires_ms + offset_us / G_TIME_SPAN_MILLISECOND + 1;
}

belfry_status follower_start(struct exchange *exchange, belfry_changes_query query, size_t size)
{
    TRY(exchange_hold(exchange, RESOURCE_STREAMS, 1));
    struct follower *follower = g_malloc0(size);
    *follower = (struct follower){.extension = {dismiss, follower_free},
                                  .exchange = exchange,
                                  .query = query,
                                  .expiry_ms = token_expiry_ms(exchange),
                                  .dismissed = exchange->shard->stopping,
                                  .news.run = on_news,
                                  .timer.run = on_timer,
                                  .hangup.run = on_hangup};
    follower->query.watch = belfry_watch_new(exchange->service->engine, on_watch, follower);
    exchange->extension = &follower->extension;
    return BELFRY_OK;
}

static belfry_status read_changes(struct exchange *exchange, belfry_reader *reader)
{
    struct follower *follower = follower_of(exchange);
    TRY(belfry_read_changes(reader, exchange->user, &follower->query, &exchange->answer,
                            &follower->summary, &exchange->error));
    follower->query.cursor = follower->summary.cursor;
    return BELFRY_OK;
}

void follower_read(struct follower *follower, exchange_step then)
{
    follower->stirred = false;
    follower->exchange->answer.size = 0;
    exchange_run(follower->exchange, read_changes, then);
}

void follower_rest(struct follower *follower, int64_t until_ms, exchange_step next)
{
    struct exchange *exchange = follower->exchange;
    struct loop *loop = &exchange->shard->loop;
    exchange_drop_answer(exchange);
    exchange_suspend(exchange, next);
    exchange->waited = true;
    follower->resting = true;
    if (follower->stirred || follower->dismissed) {
        loop_post(loop, &follower->news);
        return;
    }
    loop_set_timer(loop, &follower->timer, MIN(until_ms, follower->expiry_ms));
    /* Should this fail, a peer that left is noticed when the timer has run. */
    loop_start_sensor(loop, &follower->hangup, exchange->connection->socket, EPOLLRDHUP);
}

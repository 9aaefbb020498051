/*
 * A worker writes the copy into a pipe, and the loop sends it on as the socket has room. When the
 * client leaves, the pipe closes and the copy fails, so the job may outlive its exchange.
 */
#include "http/api/operations.h"
#include "http/limits.h"
#include "http/log.h"
#include "http/reply.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BLOCK_BYTES (64 * KIB)

struct backup {
    struct extension extension;
    struct exchange *exchange; /* NULL once it is gone */
    struct shard *shard;
    int read_end;
    struct sensor readable;
    bool copied; /* the job has ended, and its outcome may be read */
    bool interrupted;

    /* The job's, until it posts `done`: */
    struct job job;
    struct task done;
    int write_end;
    belfry_status status;
    belfry_error error;
};

static void run_copy(struct job *job, belfry_reader *unused)
{
    (void)unused;
    struct backup *backup = OWNER_OF(job, struct backup, job);
    struct service *service = backup->shard->service;
    backup->status = belfry_backup(service->engine, backup->write_end, &backup->error);
    service->backups--;
    close(backup->write_end);
    loop_post(&backup->shard->loop, &backup->done);
}

static void stir(struct backup *backup)
{
    loop_stop_sensor(&backup->shard->loop, &backup->readable);
    if (backup->exchange->suspended) {
        exchange_resume(backup->exchange);
    }
}

static void on_done(struct task *task)
{
    struct backup *backup = OWNER_OF(task, struct backup, done);
    if (backup->exchange == NULL) {
        g_free(backup);
        return;
    }
    if (backup->status != BELFRY_OK) {
        log_error(&backup->error);
    }
    backup->copied = true;
    stir(backup);
}

static void on_readable(struct sensor *sensor)
{
    stir(OWNER_OF(sensor, struct backup, readable));
}

static void backup_interrupt(struct extension *extension)
{
    struct backup *backup = OWNER_OF(extension, struct backup, extension);
    backup->interrupted = true;
    stir(backup);
}

static void backup_free(struct extension *extension)
{
    struct backup *backup = OWNER_OF(extension, struct backup, extension);
    loop_stop_sensor(&backup->shard->loop, &backup->readable);
    close(backup->read_end);
    backup->exchange = NULL;
    if (backup->copied) {
        g_free(backup);
    }
}

/* HTTP/1.0, which proxies speak, has no last chunk to leave out: only a reset tells of failure. */
static ssize_t abort_answer(const struct exchange *exchange)
{
    struct linger reset = {.l_onoff = 1};
    setsockopt(exchange->connection->socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

static ssize_t on_room(struct exchange *exchange, char *room, size_t room_size)
{
    struct backup *backup = OWNER_OF(exchange->extension, struct backup, extension);
    if (backup->interrupted) {
        return abort_answer(exchange);
    }
    ssize_t size = read(backup->read_end, room, room_size);
    if (size > 0) {
        return size;
    }
    if (size == 0 && backup->copied) {
        return backup->status == BELFRY_OK ? MHD_CONTENT_READER_END_OF_STREAM
                                           : abort_answer(exchange);
    }
    if (size < 0 && (errno != EAGAIN || !loop_start_sensor(&backup->shard->loop, &backup->readable,
                                                           backup->read_end, EPOLLIN))) {
        return abort_answer(exchange);
    }
    exchange_suspend(exchange, NULL);
    return 0;
}

/* The head waits for the first bytes, so that a copy that cannot begin can say why. */
static void answer_once_begun(struct exchange *exchange)
{
    struct backup *backup = OWNER_OF(exchange->extension, struct backup, extension);
    int waiting_bytes = 0;
    ioctl(backup->read_end, FIONREAD, &waiting_bytes);
    if (backup->copied && backup->status != BELFRY_OK) {
        exchange->error = backup->error;
        reply_error(exchange);
    } else if (waiting_bytes > 0 || backup->interrupted ||
               !loop_start_sensor(&backup->shard->loop, &backup->readable, backup->read_end,
                                  EPOLLIN)) {
        reply_stream(exchange, "application/octet-stream", BLOCK_BYTES, on_room);
    } else {
        exchange_suspend(exchange, answer_once_begun);
    }
}

static belfry_status backup_start(struct exchange *exchange)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return FAIL(&exchange->error, BELFRY_IO, "cannot make a pipe: %s", g_strerror(errno));
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct backup *backup = g_new(struct backup, 1);
    *backup = (struct backup){.extension = {backup_interrupt, backup_free},
                              .exchange = exchange,
                              .shard = exchange->shard,
                              .read_end = ends[0],
                              .readable.run = on_readable,
                              .job.run = run_copy,
                              .done.run = on_done,
                              .write_end = ends[1]};
    exchange->extension = &backup->extension;
    workers_submit(exchange->service->workers, &backup->job);
    return BELFRY_OK;
}

void answer_backup(struct exchange *exchange)
{
    belfry_status status = ++exchange->service->backups <= LIMIT_BACKUPS
                               ? backup_start(exchange)
                               : FAIL(&exchange->error, BELFRY_OVERLOADED,
                                      "the limit of %d backups at once is reached", LIMIT_BACKUPS);
    if (status == BELFRY_OK) {
        answer_once_begun(exchange);
    } else {
        exchange->service->backups--;
        reply_error(exchange);
    }
}

/* The life of a shard: an event loop on its own thread. */
#ifndef HTTP_SHARD_H
#define HTTP_SHARD_H

#include "http/service.h"

/* Needs only the service's options, routes and TLS files, whose faults it finds. */
belfry_status shard_new(struct service *service, struct shard **shard, belfry_error *error);

/* Needs the whole service. */
void shard_start(struct shard *shard);

/*
 * Takes over an accepted socket. From any thread, before shard_stop. When the server is `crowded`
 * it replaces the connection that has gone longest without a credential, or is closed if none has.
 */
void shard_adopt(struct shard *shard, int socket, const struct sockaddr_storage *peer,
                 socklen_t peer_size, bool crowded);

/* Asks it to finish its requests; shard_join waits for that. */
void shard_stop(struct shard *shard);
void shard_join(struct shard *shard);

/* Only once the workers and the engine, which post to it, are gone. */
void shard_free(struct shard *shard);

#endif

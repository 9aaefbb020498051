/* The two commands that move a store into a cluster and back. */
#include "cli/options.h"
#include "cli/staging.h"
#include "cluster/cluster.h"

#include <stdio.h>

struct move {
    const char *directory;
    const char *url;
};

static bool parse_move(const struct command *command, char **argv, const char *directory_help,
                       struct move *move)
{
    const struct option options[] = {
        {"data", OPTION_TEXT, &move->directory, "DIR", directory_help, SOURCE_ENVIRONMENT},
        {"postgres", OPTION_TEXT, &move->url, "URL", "The cluster's database", SOURCE_SECRET},
        {0}};
    options_parse(command, argv, options, 0, 0);
    if (move->directory == NULL || move->url == NULL) {
        command_misused(command, "give both --data DIR and --postgres URL");
        return false;
    }
    return true;
}

static enum outcome run_to(const struct command *command, char **argv)
{
    struct move move = {0};
    belfry_error error;
    if (!parse_move(command, argv, "The folder of a stopped store or a backup", &move)) {
        return OUTCOME_USAGE;
    }
    belfry_status status = cluster_move_in(move.directory, move.url, &error);
    if (status == BELFRY_OK) {
        puts("The cluster is ready. Start its nodes, each with an empty folder.");
    }
    return command_finish(status, &error);
}

static belfry_status fill(void *url, const char *folder, belfry_error *error)
{
    return cluster_move_out(url, folder, error);
}

static enum outcome run_from(const struct command *command, char **argv)
{
    struct move move = {0};
    belfry_error error;
    if (!parse_move(command, argv, "The new store's folder, which must not exist", &move)) {
        return OUTCOME_USAGE;
    }
    belfry_status status = staging_build(move.directory, fill, (void *)move.url, &error);
    if (status == BELFRY_OK) {
        puts("The store is ready. Serve it without --postgres.");
    }
    return command_finish(status, &error);
}

const struct command to_cluster_command = {
    .name = "to-cluster",
    .operands = "--data DIR --postgres URL",
    .summary = "Make a new cluster of a stopped store",
    .details = "The database must hold no cluster yet. The store is left as it is.",
    .examples = "  belfry to-cluster --data /var/lib/belfry --postgres postgresql://db/app",
    .run = run_to,
};

const struct command from_cluster_command = {
    .name = "from-cluster",
    .operands = "--postgres URL --data DIR",
    .summary = "Make a single node's store of a cluster",
    .details = "The cluster is left as it is. Stop its nodes first, or later writes stay behind.",
    .examples = "  belfry from-cluster --postgres postgresql://db/app --data /var/lib/belfry",
    .run = run_from,
};

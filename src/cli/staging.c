#include "cli/staging.h"

#include "cli/progress.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <unistd.h>

#define OPEN_FOLDERS_MAX 4

static volatile sig_atomic_t interrupted;

static void on_signal(G_GNUC_UNUSED int number)
{
    interrupted = 1;
}

belfry_status staging_check_signals(belfry_error *error)
{
    return interrupted ? FAIL(error, BELFRY_IO, "interrupted; nothing was written") : BELFRY_OK;
}

belfry_status staging_fail(const char *path, belfry_error *error)
{
    return FAIL(error, BELFRY_IO, "cannot write %s: %s", path, g_strerror(errno));
}

belfry_status staging_close(FILE *file, const char *path, belfry_status status, belfry_error *error)
{
    if (status == BELFRY_OK && (fflush(file) != 0 || fsync(fileno(file)) != 0)) {
        status = staging_fail(path, error);
    }
    return fclose(file) != 0 && status == BELFRY_OK ? staging_fail(path, error) : status;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

void staging_remove(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

static belfry_status sync_folder(const char *path, belfry_error *error)
{
    FILE *folder = fopen(path, "re");
    return folder != NULL ? staging_close(folder, path, BELFRY_OK, error)
                          : staging_fail(path, error);
}

static bool is_vacant(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    return folder != NULL ? g_dir_read_name(folder) == NULL : access(path, F_OK) != 0;
}

static belfry_status fill_and_rename(const char *folder, const char *destination,
                                     staging_filler fill, void *context, belfry_error *error)
{
    TRY(fill(context, folder, error));
    TRY(staging_check_signals(error));
    TRY(sync_folder(folder, error));
    return rename(folder, destination) == 0 ? BELFRY_OK : staging_fail(destination, error);
}

belfry_status staging_build(const char *destination, staging_filler fill, void *context,
                            belfry_error *error)
{
    g_autofree char *path = g_canonicalize_filename(destination, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *folder = g_strconcat(path, ".partial-XXXXXX", NULL);
    if (!is_vacant(path)) {
        return FAIL(error, BELFRY_CONFLICT, "%s already exists: name a new folder", destination);
    }
    (void)signal(SIGINT, on_signal);
    (void)signal(SIGTERM, on_signal);
    (void)signal(SIGHUP, on_signal);
    umask(S_IRWXG | S_IRWXO);
    if (g_mkdir_with_parents(parent, S_IRWXU) != 0 || g_mkdtemp(folder) == NULL) {
        return staging_fail(destination, error);
    }
    belfry_status status = fill_and_rename(folder, path, fill, context, error);
    progress_clear();
    if (status != BELFRY_OK) {
        staging_remove(folder);
        return status;
    }
    return sync_folder(parent, error);
}

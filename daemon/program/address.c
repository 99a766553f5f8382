// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "program/address.h"

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static char path_copy[sizeof(address.sun_path)];
static const char *folder;
static bool remove_folder;
/* The socket's file, once there is one. */
static struct stat bound;

static void clean_up(void)
{
	struct stat status;

	if (!lstat(address.sun_path, &status) && status.st_ino == bound.st_ino &&
	    status.st_dev == bound.st_dev)
		unlink(address.sun_path);
	if (remove_folder)
		rmdir(folder);
}

static void prepare_folder(void)
{
	struct stat status;

	if (!mkdir(folder, 0700))
		remove_folder = true;
	else if (errno != EEXIST)
		err(EXIT_FAILURE, "cannot make the folder %s", folder);
	if (stat(folder, &status))
		err(EXIT_FAILURE, "cannot use the folder %s", folder);
	if (!S_ISDIR(status.st_mode))
		errx(EXIT_FAILURE, "%s is not a folder", folder);
	if (status.st_uid != geteuid() || (status.st_mode & 0077))
		errx(EXIT_FAILURE,
		     "the socket's folder, %s, must be yours and have mode 700; name a new folder, and it will be made",
		     folder);
}

/* Removes a socket that a killed daemon has left, and nothing else. */
static void clear_path(void)
{
	struct stat status;
	int probe;

	if (lstat(address.sun_path, &status))
		return;
	if (!S_ISSOCK(status.st_mode))
		errx(EXIT_FAILURE, "%s exists, and is not a socket", address.sun_path);
	probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (!connect(probe, (struct sockaddr *)&address, sizeof(address)) || errno != ECONNREFUSED)
		errx(EXIT_FAILURE, "another process is listening at %s", address.sun_path);
	close(probe);
	unlink(address.sun_path);
}

/* Returns the listener. exit() removes its file, and the folder if it is new or @owns_folder. */
int address_listen(const char *path, bool owns_folder)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		errx(EXIT_FAILURE, "a socket's path must have 1 to %zu bytes",
		     sizeof(address.sun_path) - 1);
	strcpy(address.sun_path, path);
	folder = dirname(strcpy(path_copy, path));
	remove_folder = owns_folder;
	atexit(clean_up);

	prepare_folder();
	clear_path();
	umask(0177);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    lstat(path, &bound) || listen(listener, SOMAXCONN))
		err(EXIT_FAILURE, "cannot listen at %s", path);
	return listener;
}

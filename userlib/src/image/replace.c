// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "base/standard.h"
#include "image/replace.h"

static int resolve(struct replacement *file, const char *path)
{
	if (realpath(path, file->path))
		return 0;
	if (errno != ENOENT || !*path)
		return -1;
	errno = ENAMETOOLONG;
	return snprintf(file->path, sizeof(file->path), "%s", path) < PATH_MAX ? 0 : -1;
}

static int create(struct replacement *file)
{
	char copy[PATH_MAX];

	file->directory = shmgc__avoid_standard_fds(
		open(dirname(strcpy(copy, file->path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (file->directory < 0)
		return -1;
	/* Without /proc, such a file could not be given a name. */
	if (!access("/proc/self/fd", X_OK))
		file->fd = shmgc__avoid_standard_fds(
			openat(file->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0644));
	else
		errno = EOPNOTSUPP;
	if (file->fd >= 0 || errno != EOPNOTSUPP)
		return file->fd < 0 ? -1 : 0;

	file->kind = REPLACEMENT_NAMED;
	snprintf(file->temporary, sizeof(file->temporary), "%s.new-XXXXXX", file->path);
	file->fd = shmgc__avoid_standard_fds(mkostemp(file->temporary, O_CLOEXEC));
	if (file->fd < 0)
		file->temporary[0] = '\0';
	return file->fd < 0 ? -1 : 0;
}

/* The bits of the group and of others mean the same as the heap's only with the heap's group. */
static int restrict_access(int fd, const struct shmgc_config *access)
{
	mode_t allowed = access->mode | 0600;
	struct stat file;

	if (fchown(fd, -1, access->gid))
		allowed = 0600;
	/* A default ACL of the directory may have named further users. */
	if (fremovexattr(fd, "system.posix_acl_access") && errno != ENODATA && errno != EOPNOTSUPP)
		allowed = 0600;
	if (fstat(fd, &file) ||
	    ((file.st_mode & 0777 & ~allowed) && fchmod(fd, file.st_mode & allowed)))
		return -1;
	return 0;
}

int shmgc__replacement_begin(struct replacement *file, const char *path,
			     const struct shmgc_config *access)
{
	struct stat target;

	*file = (struct replacement){ .kind = REPLACEMENT_ANONYMOUS, .fd = -1, .directory = -1 };
	if (!stat(path, &target) && !S_ISREG(target.st_mode)) {
		file->kind = REPLACEMENT_NONE;
		file->fd = shmgc__avoid_standard_fds(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC));
		return file->fd < 0 ? shmgc__fail_system("open %s", path) : 0;
	}
	if (stat(path, &target) && errno == ENOENT && !lstat(path, &target))
		return shmgc__fail(ENOENT, "%s is a symbolic link that leads nowhere", path);
	if (resolve(file, path) || create(file) || restrict_access(file->fd, access))
		return shmgc__fail_system("create %s", path);
	return 0;
}

/* A link cannot replace a file, so it is made under a name of this saver's own first. */
static int link_temporary(struct replacement *file)
{
	struct stat status;
	char source[32];

	if (fstat(file->fd, &status))
		return -1;
	snprintf(source, sizeof(source), "/proc/self/fd/%d", file->fd);
	snprintf(file->temporary, sizeof(file->temporary), "%s.new-%lu", file->path, status.st_ino);
	if (!linkat(AT_FDCWD, source, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
		return 0;
	file->temporary[0] = '\0';
	return -1;
}

static int put_in_place(struct replacement *file)
{
	if (file->kind == REPLACEMENT_ANONYMOUS && link_temporary(file))
		return -1;
	return rename(file->temporary, file->path);
}

int shmgc__replacement_commit(struct replacement *file)
{
	/* A disk can be synced, and a pipe cannot. */
	if (file->kind == REPLACEMENT_NONE)
		return fsync(file->fd) && errno != EINVAL ? shmgc__fail_system("sync the device") :
							    0;
	if (fsync(file->fd))
		return shmgc__fail_system("sync %s", file->path);
	if (put_in_place(file))
		return shmgc__fail_system("replace %s", file->path);
	file->temporary[0] = '\0';
	if (fsync(file->directory) && errno != EINVAL)
		return shmgc__fail_system("sync the directory of %s", file->path);
	return 0;
}

void shmgc__replacement_end(struct replacement *file)
{
	int saved = errno;

	if (file->temporary[0])
		unlink(file->temporary);
	if (file->fd >= 0)
		close(file->fd);
	if (file->directory >= 0)
		close(file->directory);
	errno = saved;
}

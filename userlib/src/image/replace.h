/* SPDX-License-Identifier: MIT */
/* Replacing a file so that its name always leads to a whole one, through a crash too. */
#ifndef SHMGC_IMAGE_REPLACE_H
#define SHMGC_IMAGE_REPLACE_H

#include <limits.h>

#include <shmgc.h>

enum replacement_kind {
	REPLACEMENT_ANONYMOUS, /* the new file has no name, so a killed saver leaves nothing */
	REPLACEMENT_NAMED, /* on a file system that cannot do that */
	REPLACEMENT_NONE, /* the target is a pipe or a device, and is written to */
};

/**
 * struct replacement - a new file
 * @kind: how it takes the target's place
 * @fd: for writing it
 * @directory: the one that it is in
 * @path: the target, with symbolic links resolved
 * @temporary: the name that it has before it gets that one, or nothing
 */
struct replacement {
	enum replacement_kind kind;
	int fd;
	int directory;
	char path[PATH_MAX];
	char temporary[PATH_MAX + 32];
};

/* The file gives nobody access whom @access would deny it. End it after a failure too. */
int shmgc__replacement_begin(struct replacement *file, const char *path,
			     const struct shmgc_config *access);
int shmgc__replacement_commit(struct replacement *file);
/* Removes the new file unless it has been committed. Keeps errno. */
void shmgc__replacement_end(struct replacement *file);

#endif /* SHMGC_IMAGE_REPLACE_H */

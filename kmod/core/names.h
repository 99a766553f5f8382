/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table of things that have a name and a small index, such as a heap's roots. As
 * with files, unlinking removes only the name: the thing lasts while it has users.
 * The caller serializes all access to a table.
 */
#ifndef _SHMGC_NAMES_H
#define _SHMGC_NAMES_H

#include <linux/xarray.h>

#include "host/account.h"
#include "uapi/shmgc.h"

/**
 * struct shmgc_name - the first member of each thing
 * @index: its place in the table
 * @linked: @text leads here
 * @users: for its owner to count in; starts at 1, which stands for the link
 * @bytes: of the whole allocation
 * @text: the name
 */
struct shmgc_name {
	u32 index;
	bool linked;
	unsigned long users;
	size_t bytes;
	const char *text;
};

/**
 * struct shmgc_names - a table
 * @entries: struct shmgc_name by index
 * @account: pays for them
 * @limit: the most that there can be
 * @linked: how many have a name; can be read without the caller's lock
 */
struct shmgc_names {
	struct xarray entries;
	struct shmgc_account *account;
	u32 limit;
	u32 linked;
};

int shmgc_name_check(const char *text);
int shmgc_name_check_open(const char *text, u32 flags);

void shmgc_names_init(struct shmgc_names *names, struct shmgc_account *account, u32 limit);
void shmgc_names_destroy(struct shmgc_names *names);
void *shmgc_names_open(struct shmgc_names *names, const char *text, u32 flags, bool may_create);
void *shmgc_names_add(struct shmgc_names *names, const char *text, size_t size);
void *shmgc_names_unlink(struct shmgc_names *names, const char *text);
void shmgc_names_remove(struct shmgc_names *names, struct shmgc_name *name);
void *shmgc_names_next(struct shmgc_names *names, u32 *index, char text[SHMGC_NAME_SIZE]);

#endif /* _SHMGC_NAMES_H */

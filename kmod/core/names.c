// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "core/names.h"

/* Whether the SHMGC_NAME_SIZE bytes from user space are a name. */
int shmgc_name_check(const char *text)
{
	if (!text[0])
		return -EINVAL;
	return strnlen(text, SHMGC_NAME_SIZE) == SHMGC_NAME_SIZE ? -ENAMETOOLONG : 0;
}

/* Checks the arguments for shmgc_names_open(). */
int shmgc_name_check_open(const char *text, u32 flags)
{
	int err = shmgc_name_check(text);

	if ((flags & ~(SHMGC_OPEN_CREATE | SHMGC_OPEN_EXCLUSIVE)) || flags == SHMGC_OPEN_EXCLUSIVE)
		err = err ?: -EINVAL;
	return err;
}

void shmgc_names_init(struct shmgc_names *names, struct shmgc_account *account, u32 limit)
{
	xa_init_flags(&names->entries, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	names->account = account;
	names->limit = limit;
}

void shmgc_names_destroy(struct shmgc_names *names)
{
	struct shmgc_name *name;
	unsigned long index;

	xa_for_each(&names->entries, index, name)
		shmgc_account_free(names->account, name, name->bytes);
	xa_destroy(&names->entries);
}

static struct shmgc_name *find(struct shmgc_names *names, const char *text)
{
	struct shmgc_name *name;
	unsigned long index;

	xa_for_each(&names->entries, index, name) {
		if (name->linked && !strcmp(name->text, text))
			return name;
	}
	return NULL;
}

/* The thing of that name, or NULL if the caller should now add it, or an ERR_PTR(). */
void *shmgc_names_open(struct shmgc_names *names, const char *text, u32 flags, bool may_create)
{
	struct shmgc_name *name = find(names, text);

	if (name)
		return flags & SHMGC_OPEN_EXCLUSIVE ? ERR_PTR(-EEXIST) : name;
	if (!(flags & SHMGC_OPEN_CREATE))
		return ERR_PTR(-ENOENT);
	return may_create ? NULL : ERR_PTR(-EROFS);
}

/* A new thing of @size bytes, which are zero but for its struct shmgc_name, or an ERR_PTR(). */
void *shmgc_names_add(struct shmgc_names *names, const char *text, size_t size)
{
	size_t length = strlen(text) + 1;
	void *thing = shmgc_account_alloc(names->account, size + length);
	struct shmgc_name *name = thing;
	int err;

	if (IS_ERR(thing))
		return thing;
	err = xa_alloc(&names->entries, &name->index, name, XA_LIMIT(0, names->limit - 1),
		       SHMGC_GFP);
	if (err) {
		shmgc_account_free(names->account, thing, size + length);
		return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
	}
	name->linked = true;
	name->users = 1;
	name->bytes = size + length;
	name->text = memcpy(thing + size, text, length);
	WRITE_ONCE(names->linked, names->linked + 1);
	return thing;
}

static void unlink_name(struct shmgc_names *names, struct shmgc_name *name)
{
	WRITE_ONCE(names->linked, names->linked - name->linked);
	name->linked = false;
}

/* Returns the thing that has lost its name, or NULL. The caller drops the link's use of it. */
void *shmgc_names_unlink(struct shmgc_names *names, const char *text)
{
	struct shmgc_name *name = find(names, text);

	if (name)
		unlink_name(names, name);
	return name;
}

/* Frees a thing, and its index for another. */
void shmgc_names_remove(struct shmgc_names *names, struct shmgc_name *name)
{
	unlink_name(names, name);
	xa_erase(&names->entries, name->index);
	shmgc_account_free(names->account, name, name->bytes);
}

/* The first thing with a name from *@index on, or NULL. Sets *@index and @text to its own. */
void *shmgc_names_next(struct shmgc_names *names, u32 *index, char text[SHMGC_NAME_SIZE])
{
	struct shmgc_name *name;
	unsigned long at;

	xa_for_each_start(&names->entries, at, name, *index) {
		if (name->linked) {
			*index = at;
			strscpy_pad(text, name->text, SHMGC_NAME_SIZE);
			return name;
		}
	}
	return NULL;
}

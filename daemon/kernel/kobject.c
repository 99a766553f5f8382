// SPDX-License-Identifier: GPL-2.0
/* What would be files under /sys/kernel: a list of groups of attributes, found by their paths. */
#include <stdarg.h>

#include <linux/kobject.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#define READABLE_BY_ALL 0004

struct published {
	struct list_head link;
	struct kobject *kobj;
	const struct attribute_group *group;
};

const char kobj_sysfs_ops;

/* Guards the list, and is held while a file is read. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(groups);

int sysfs_create_group(struct kobject *kobj, const struct attribute_group *group)
{
	struct published *published = malloc(sizeof(*published));

	if (!published)
		return -ENOMEM;
	*published = (struct published){ .kobj = kobj, .group = group };
	mutex_lock(&lock);
	list_add_tail(&published->link, &groups);
	mutex_unlock(&lock);
	return 0;
}

/* Without a @group, it removes them all. */
void sysfs_remove_group(struct kobject *kobj, const struct attribute_group *group)
{
	struct published *published, *next;

	mutex_lock(&lock);
	list_for_each_entry_safe(published, next, &groups, link) {
		if (published->kobj == kobj && (!group || published->group == group)) {
			list_del(&published->link);
			free(published);
		}
	}
	mutex_unlock(&lock);
}

int kobject_init_and_add(struct kobject *kobj, const struct kobj_type *type, struct kobject *parent,
			 const char *format, ...)
{
	const struct attribute_group **group = type->default_groups;
	va_list arguments;
	int err = 0;

	kobj->type = type;
	kobj->parent = parent;
	va_start(arguments, format);
	vsnprintf(kobj->name, sizeof(kobj->name), format, arguments);
	va_end(arguments);
	for (; group && *group && !err; group++)
		err = sysfs_create_group(kobj, *group);
	return err;
}

static void free_kobject(struct kobject *kobj)
{
	free(kobj);
}

struct kobject *kobject_create_and_add(const char *name, struct kobject *parent)
{
	static const struct kobj_type plain = { .release = free_kobject };
	struct kobject *kobj = malloc(sizeof(*kobj));

	if (kobj)
		kobject_init_and_add(kobj, &plain, parent, "%s", name);
	return kobj;
}

void kobject_del(struct kobject *kobj)
{
	sysfs_remove_group(kobj, NULL);
}

void kobject_put(struct kobject *kobj)
{
	if (!kobj)
		return;
	kobject_del(kobj);
	kobj->type->release(kobj);
}

int sysfs_emit(char *buffer, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(buffer, HOST_ATTRIBUTE_SIZE, format, arguments);
	va_end(arguments);
	return min(length, HOST_ATTRIBUTE_SIZE - 1);
}

/* What follows "@folder/" at the start of @path, or NULL. */
static const char *skip_folder(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return path && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 :
									       NULL;
}

static const char *skip_kobject(const char *path, const struct kobject *kobj)
{
	return kobj ? skip_folder(skip_kobject(path, kobj->parent), kobj->name) : path;
}

static struct kobj_attribute *find_file(const struct published *published, const char *path)
{
	const char *name = skip_kobject(path, published->kobj);

	if (published->group->name)
		name = skip_folder(name, published->group->name);
	for (struct attribute **file = published->group->attrs; name && *file; file++) {
		if (!strcmp((*file)->name, name) && ((*file)->mode & READABLE_BY_ALL))
			return container_of(*file, struct kobj_attribute, attr);
	}
	return NULL;
}

int host_sysfs_read(const char *path, char buffer[HOST_ATTRIBUTE_SIZE])
{
	struct published *published;
	int length = -ENOENT;

	mutex_lock(&lock);
	list_for_each_entry(published, &groups, link) {
		struct kobj_attribute *file = find_file(published, path);

		if (file) {
			length = file->show(published->kobj, file, buffer);
			break;
		}
	}
	mutex_unlock(&lock);
	return length;
}

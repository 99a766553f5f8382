/* SPDX-License-Identifier: GPL-2.0 */
/* Directories of attributes, as under /sys/kernel. */
#ifndef HOST_LINUX_KOBJECT_H
#define HOST_LINUX_KOBJECT_H

#include <stdio.h>
#include <sys/types.h>

#include <linux/list.h>
#include <linux/module.h>

struct attribute {
	const char *name;
	unsigned int mode;
};

struct attribute_group {
	const char *name;
	struct attribute **attrs;
};

/* It has one reference, which is its creator's. */
struct kobject {
	char name[24];
	struct kobject *parent;
	const struct kobj_type *type;
};

struct kobj_type {
	void (*release)(struct kobject *kobj);
	const void *sysfs_ops;
	const struct attribute_group **default_groups;
};

struct kobj_attribute {
	struct attribute attr;
	ssize_t (*show)(struct kobject *kobj, struct kobj_attribute *file, char *buffer);
};

extern const char kobj_sysfs_ops;

#define kernel_kobj NULL
#define __ATTR(file_name, file_mode, show_function, store) \
	{                                                  \
		{ #file_name, file_mode }, show_function   \
	}
#define __ATTR_RO_MODE(file_name, file_mode)                \
	{                                                   \
		{ #file_name, file_mode }, file_name##_show \
	}
#define __ATTR_RO(file_name)                           \
	{                                              \
		{ #file_name, 0444 }, file_name##_show \
	}
#define ATTRIBUTE_GROUPS(name)                                                        \
	static const struct attribute_group name##_group = { .attrs = name##_attrs }; \
	static const struct attribute_group *name##_groups[] = { &name##_group, NULL }

struct kobject *kobject_create_and_add(const char *name, struct kobject *parent);
int kobject_init_and_add(struct kobject *kobj, const struct kobj_type *type, struct kobject *parent,
			 const char *format, ...);
void kobject_del(struct kobject *kobj);
void kobject_put(struct kobject *kobj);
int sysfs_create_group(struct kobject *kobj, const struct attribute_group *group);
void sysfs_remove_group(struct kobject *kobj, const struct attribute_group *group);
int sysfs_emit(char *buffer, const char *format, ...);

/* Reads a file such as "shmgc/heaps_in_use". Returns the length, or -ENOENT. */
int host_sysfs_read(const char *path, char buffer[HOST_ATTRIBUTE_SIZE]);

#endif /* HOST_LINUX_KOBJECT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The module's entry point and its parameters. It is never unloaded. */
#ifndef HOST_LINUX_MODULE_H
#define HOST_LINUX_MODULE_H

#include <linux/kernel.h>

#define KBUILD_MODNAME "shmgc"
#define THIS_MODULE NULL
#define __module_get(module) ((void)(module))
#define module_put(module) ((void)(module))
#define MODULE_DESCRIPTION(text) static_assert(sizeof(text), "")
#define MODULE_LICENSE(text) MODULE_DESCRIPTION(text)
#define MODULE_PARM_DESC(name, text) MODULE_DESCRIPTION(text)

extern int (*const host_module_init)(void);

#define module_init(function) int (*const host_module_init)(void) = function
#define module_exit(function) \
	static void (*const host_module_exit)(void) __attribute__((__unused__)) = function

#define HOST_ATTRIBUTE_SIZE 4096

struct kernel_param;

/* @get is given HOST_ATTRIBUTE_SIZE bytes. */
struct kernel_param_ops {
	int (*set)(const char *text, const struct kernel_param *param);
	int (*get)(char *text, const struct kernel_param *param);
};

struct kernel_param {
	const char *name;
	const struct kernel_param_ops *ops;
	void *arg;
	unsigned int mode;
	struct kernel_param *next;
};

extern struct kernel_param *host_params;
extern const struct kernel_param_ops param_ops_ulong, param_ops_uint, param_ops_bool;

int param_set_ulong(const char *text, const struct kernel_param *param);
int param_get_ulong(char *text, const struct kernel_param *param);
int param_set_uint(const char *text, const struct kernel_param *param);
int param_get_uint(char *text, const struct kernel_param *param);

/* The parameter of that name, or NULL. */
const struct kernel_param *host_param_find(const char *name);

#define module_param_cb(name, ops, arg, mode)                                     \
	static struct kernel_param host_param_##name = { #name, ops, arg, mode }; \
	static __attribute__((__constructor__)) void host_add_##name(void)        \
	{                                                                         \
		host_param_##name.next = host_params;                             \
		host_params = &host_param_##name;                                 \
	}                                                                         \
	static_assert(mode, "")
#define module_param_named(name, variable, type, mode) \
	module_param_cb(name, &param_ops_##type, &(variable), mode)
#define module_param(name, type, mode) module_param_cb(name, &param_ops_##type, &(name), mode)

#endif /* HOST_LINUX_MODULE_H */

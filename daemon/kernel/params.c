// SPDX-License-Identifier: GPL-2.0
/* Module parameters, to and from text. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <linux/atomic.h>
#include <linux/module.h>

struct kernel_param *host_params;

const struct kernel_param *host_param_find(const char *name)
{
	const struct kernel_param *param = host_params;

	while (param && strcmp(param->name, name))
		param = param->next;
	return param;
}

static bool is_end(const char *text)
{
	return !*text || !strcmp(text, "\n");
}

static int parse(const char *text, unsigned long most, unsigned long *value)
{
	char *end;

	errno = 0;
	*value = strtoul(text, &end, 0);
	if (!isdigit((unsigned char)*text) || !is_end(end))
		return -EINVAL;
	return errno || *value > most ? -ERANGE : 0;
}

int param_set_ulong(const char *text, const struct kernel_param *param)
{
	unsigned long value;
	int err = parse(text, ULONG_MAX, &value);

	if (!err)
		WRITE_ONCE(*(unsigned long *)param->arg, value);
	return err;
}

int param_get_ulong(char *text, const struct kernel_param *param)
{
	return sprintf(text, "%lu\n", READ_ONCE(*(unsigned long *)param->arg));
}

int param_set_uint(const char *text, const struct kernel_param *param)
{
	unsigned long value;
	int err = parse(text, UINT_MAX, &value);

	if (!err)
		WRITE_ONCE(*(unsigned int *)param->arg, value);
	return err;
}

int param_get_uint(char *text, const struct kernel_param *param)
{
	return sprintf(text, "%u\n", READ_ONCE(*(unsigned int *)param->arg));
}

static int param_set_bool(const char *text, const struct kernel_param *param)
{
	if (!*text || !strchr("1yY0nN", *text) || !is_end(text + 1))
		return -EINVAL;
	WRITE_ONCE(*(bool *)param->arg, !!strchr("1yY", *text));
	return 0;
}

static int param_get_bool(char *text, const struct kernel_param *param)
{
	return sprintf(text, "%c\n", READ_ONCE(*(bool *)param->arg) ? 'Y' : 'N');
}

const struct kernel_param_ops param_ops_ulong = { param_set_ulong, param_get_ulong };
const struct kernel_param_ops param_ops_uint = { param_set_uint, param_get_uint };
const struct kernel_param_ops param_ops_bool = { param_set_bool, param_get_bool };

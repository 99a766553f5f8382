// SPDX-License-Identifier: MIT
/* Reading and writing the kernel's text files, and those that shmgcd serves in their place. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"
#include "wire.h"

#define MODULE "/sys/module/shmgc/"
#define PARAMETERS_MAX 32

static struct {
	char *name;
	char *value;
} saved[PARAMETERS_MAX];
static size_t nr_saved;

char *read_text(const char *format, ...)
{
	char path[PATH_MAX], *text = NULL;
	size_t size = 0;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	file = fopen(path, "re");
	if (!file)
		FAIL("cannot open %s", path);
	if (getdelim(&text, &size, '\0', file) < 0) {
		if (ferror(file))
			FAIL("cannot read %s", path);
		text[0] = '\0';
	}
	fclose(file);
	return text;
}

uint64_t sysfs_read(const char *format, ...)
{
	char name[NAME_MAX], *text, *end;
	uint64_t value;
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);

	text = on_daemon() ? wire_attribute(name, NULL) : read_text("/sys/kernel/shmgc/%s", name);
	value = strtoull(text, &end, 0);
	if (end == text || strcmp(end, "\n"))
		FAIL("%s holds '%s', not a number", name, text);
	free(text);
	return value;
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		FAIL("cannot write '%s' to %s", text, path);
	close(fd);
}

char *read_parameter(const char *name)
{
	char path[NAME_MAX];

	snprintf(path, sizeof(path), "parameters/%s", name);
	return on_daemon() ? wire_attribute(path, NULL) : read_text(MODULE "%s", path);
}

static void write_parameter(const char *name, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), MODULE "parameters/%s", name);
	if (on_daemon())
		free(wire_attribute(path + strlen(MODULE), text));
	else
		write_text(path, text);
}

void set_parameter(const char *name, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)value);
	write_parameter(name, text);
}

static void save_parameter(const char *name)
{
	CHECK_OP(nr_saved, <, PARAMETERS_MAX);
	saved[nr_saved].name = MUST(strdup(name));
	saved[nr_saved++].value = read_parameter(name);
}

void save_parameters(void)
{
	glob_t files = {};

	if (on_daemon()) {
		char *names = wire_attribute("parameters/", NULL);

		for (char *name = strtok(names, "\n"); name; name = strtok(NULL, "\n"))
			save_parameter(name);
		free(names);
	} else if (!glob(MODULE "parameters/*", 0, NULL, &files)) {
		for (size_t i = 0; i < files.gl_pathc; i++)
			save_parameter(basename(files.gl_pathv[i]));
		globfree(&files);
	}
}

void restore_parameters(void)
{
	for (size_t i = 0; i < nr_saved; i++) {
		char *value = read_parameter(saved[i].name);

		if (strcmp(value, saved[i].value))
			write_parameter(saved[i].name, saved[i].value);
		free(value);
	}
}

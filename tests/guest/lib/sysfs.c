// SPDX-License-Identifier: MIT
/* Reading and writing the kernel's text files. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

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

	text = read_text("/sys/kernel/shmgc/%s", name);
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

void set_parameter(const char *name, uint64_t value)
{
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof(path), "/sys/module/shmgc/parameters/%s", name);
	snprintf(text, sizeof(text), "%llu", (unsigned long long)value);
	write_text(path, text);
}

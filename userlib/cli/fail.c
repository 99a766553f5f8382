// SPDX-License-Identifier: MIT
/* Error messages and exit statuses. */
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "cli.h"
#include "escape.h"

static shmgc_thread *open_section;

/* EPROTO stands both for a module of another ABI and for a value in a newer format. */
static bool module_suits(void)
{
	struct shmgc_ioc_version version;

	return !shmgc_module_version(&version) && version.abi == SHMGC_ABI_VERSION;
}

enum status status_of(int error)
{
	switch (error) {
	case EINVAL:
	case ENAMETOOLONG:
	case ERANGE:
		return STATUS_USAGE;
	case ENOENT:
		return STATUS_NOT_FOUND;
	case EEXIST:
		return STATUS_EXISTS;
	case EACCES:
	case EPERM:
	case EROFS:
		return STATUS_DENIED;
	case ENOMEM:
	case ENOSPC:
	case EDQUOT:
	case EADDRNOTAVAIL:
		return STATUS_FULL;
	case EUCLEAN:
		return STATUS_DAMAGED;
	case EBADMSG:
	case EILSEQ:
	case ELOOP:
	case EDOM:
		return STATUS_BAD_DATA;
	case EPROTO:
		return module_suits() ? STATUS_BAD_DATA : STATUS_NO_MODULE;
	case ENODEV:
		return STATUS_NO_MODULE;
	case EBUSY:
	case ETIMEDOUT:
		return STATUS_TIMED_OUT;
	default:
		return STATUS_FAILED;
	}
}

enum status status_of_file(int error)
{
	if (error == ENOENT)
		return STATUS_NOT_FOUND;
	if (error == ENAMETOOLONG)
		return STATUS_USAGE;
	return error == EACCES || error == EPERM ? STATUS_DENIED : STATUS_FAILED;
}

static void print_complaint(const char *format, va_list arguments)
{
	char message[2048];

	vsnprintf(message, sizeof(message), format, arguments);
	fflush(stdout);
	setvbuf(stderr, NULL, _IOLBF, 0);
	fputs("shmgc: ", stderr);
	print_sentence(stderr, message);
	fputc('\n', stderr);
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_complaint(format, arguments);
	va_end(arguments);
}

void die(enum status status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_complaint(format, arguments);
	va_end(arguments);
	if (open_section)
		end_section(&open_section);
	exit(status);
}

shmgc_thread *begin_section(shmgc_heap *heap)
{
	open_section = nonnull(shmgc_enter(heap));
	return open_section;
}

void end_section(shmgc_thread *const *t)
{
	shmgc_leave(*t);
	open_section = NULL;
}

void die_library(void)
{
	die(status_of(errno), "%s", shmgc_error());
}

void *allocated(void *pointer)
{
	if (!pointer)
		die(STATUS_FULL, "this process is out of private memory");
	return pointer;
}

static void report_fault(int signal __attribute__((unused)))
{
	static const char message[] =
		"\nshmgc: a reference leads nowhere: the heap is damaged, or this process was evicted; see 'shmgc verify'\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_DAMAGED);
}

/* The library trusts the references that it follows, and any writer can spoil them. */
void die_on_heap_faults(void)
{
	signal(SIGSEGV, report_fault);
	signal(SIGBUS, report_fault);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(STATUS_FAILED, "cannot write the output: %m");
}

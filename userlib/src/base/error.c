// SPDX-License-Identifier: MIT
/* The calling thread's error message, and the checks of arguments that many calls share. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/tls.h"

/* The ids of the process, in the upper half, and of its thread that ends it. A child ignores it. */
static uint64_t dying;

void shmgc__halt_if_dying(void)
{
	uint64_t ids = __atomic_load_n(&dying, __ATOMIC_SEQ_CST);

	while (ids && ids >> 32 == (uint64_t)getpid() && (pid_t)ids != gettid())
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

void shmgc__begin_dying(void)
{
	uint64_t none = 0;

	__atomic_compare_exchange_n(&dying, &none, (uint64_t)getpid() << 32 | gettid(), false,
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	shmgc__halt_if_dying();
}

const char *shmgc_error(void)
{
	struct shmgc__thread *self = shmgc__self(false);

	return self && self->message[0] ? self->message : "no message was recorded";
}

void shmgc__reserve_message(void)
{
	shmgc__self(true);
}

const char *shmgc__errno_text(int error)
{
#ifdef __GLIBC__
	return strerrordesc_np(error) ?: "Unknown error";
#else
	return strerror(error); /* musl's does not allocate */
#endif
}

void shmgc__make_printable(char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			*text = '?';
	}
}

int shmgc__fail(int error, const char *format, ...)
{
	struct shmgc__thread *self = shmgc__self(true);
	char message[sizeof(self->message)];
	va_list arguments;

	shmgc__halt_if_dying();
	/* An argument may be the previous message. */
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	shmgc__make_printable(message);
	if (self) {
		strcpy(self->message, message);
		if (error != EAGAIN)
			self->refused_bytes = 0;
	}
	errno = error;
	return -1;
}

void shmgc__note_refused_bytes(uint64_t bytes)
{
	struct shmgc__thread *self = shmgc__self(false);

	if (self)
		self->refused_bytes = bytes;
}

uint64_t shmgc__take_refused_bytes(void)
{
	struct shmgc__thread *self = shmgc__self(false);
	uint64_t bytes = self ? self->refused_bytes : 0;

	shmgc__note_refused_bytes(0);
	return bytes;
}

int shmgc__fail_system(const char *format, ...)
{
	char action[2 * SHMGC_NAME_SIZE];
	int error = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(action, sizeof(action), format, arguments);
	va_end(arguments);
	/* The library's EAGAIN promises that a new section will help. */
	return shmgc__fail(error == EAGAIN ? ENOMEM : error, "cannot %s: %s", action,
			   shmgc__errno_text(error));
}

int shmgc__fail_no_memory(void)
{
	return shmgc__fail(ENOMEM, "this process is out of private memory");
}

int shmgc__fail_null(const char *what)
{
	return shmgc__fail(EINVAL, "the %s is NULL; check the call that should have given it",
			   what);
}

int shmgc__keep_failure(const char *what)
{
	return errno ? -1 : shmgc__fail_null(what);
}

int shmgc__need_flags(unsigned int flags, unsigned int known)
{
	if (flags & ~known)
		return shmgc__fail(EINVAL, "this call does not take the flags %#x", flags & ~known);
	return 0;
}

int shmgc__copy_name(char to[SHMGC_NAME_SIZE], const char *name, const char *what)
{
	if (!name || !*name)
		return shmgc__fail(EINVAL, "a %s needs a name that is not empty", what);
	if (strnlen(name, SHMGC_NAME_SIZE) == SHMGC_NAME_SIZE)
		return shmgc__fail(ENAMETOOLONG, "the %s name \"%.32s...\" has more than %d bytes",
				   what, name, SHMGC_NAME_SIZE - 1);
	strcpy(to, name);
	return 0;
}

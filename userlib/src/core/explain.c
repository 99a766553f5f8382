// SPDX-License-Identifier: MIT
/* What the module's errors mean to a user, and what to do about each. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/explain.h"
#include "core/fullness.h"
#include "core/heap.h"
#include "sys.h"

#define CAUSE_SIZE 640

const char *shmgc_damage_text(uint32_t cause)
{
	switch (cause) {
	case 0:
		return "no damage";
	case SHMGC_DAMAGE_REFERENCE:
		return "a reference that is not an object";
	case SHMGC_DAMAGE_HEADER:
		return "an impossible object header";
	case SHMGC_DAMAGE_OVERLAP:
		return "an object that overlaps another";
	case SHMGC_DAMAGE_CARD:
		return "a reference stored without the barrier";
	case SHMGC_DAMAGE_INTERNAL:
		return "a fault in the collector's tables";
	default:
		return "damage of an unknown kind";
	}
}

static bool read_stats(shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	return heap && !shmgc__ioctl(&heap->fd, SHMGC_IOC_STATS, stats);
}

static const char *explain_damage(shmgc_heap *heap, char *buffer)
{
	struct shmgc_heap_stats stats;
	char place[40] = "in a root or a handle";

	if (!read_stats(heap, &stats) || !stats.damage.cause)
		return "the heap is damaged; its owner can empty it with 'shmgc reset'";
	if (stats.damage.address)
		snprintf(place, sizeof(place), "at %#llx", stats.damage.address);
	snprintf(
		buffer, CAUSE_SIZE,
		"the heap is damaged: %s (value %#llx %s); run the writers with SHMGC_DEBUG=1 to find the cause, and empty it with 'shmgc reset'",
		shmgc_damage_text(stats.damage.cause), stats.damage.value, place);
	return buffer;
}

static const char *explain_straggler(shmgc_heap *heap, char *buffer)
{
	struct shmgc_heap_stats stats;
	struct shmgc_straggler *who = &stats.straggler;
	size_t length;

	if (!read_stats(heap, &stats) || !who->client)
		return "a thread stayed in its section and held up collection; try again";
	snprintf(
		buffer, CAUSE_SIZE,
		"thread %d (%.*s) of process %d has stayed in a section for %llu ms and holds up collection; make it leave, or end client %llu with 'shmgc evict'",
		who->tid, (int)sizeof(who->comm), who->comm, who->pid, who->age_ns / 1000000,
		who->client);
	/* Cycles run around a stopped section, so the heap may be full for other reasons too. */
	if (stats.frozen_bytes) {
		length = strlen(strcat(buffer, "; "));
		shmgc__describe_fullness(&stats, buffer + length, CAUSE_SIZE - length);
	}
	return buffer;
}

static const char *explain_full(shmgc_heap *heap, char *buffer)
{
	struct shmgc_heap_stats stats;

	if (!read_stats(heap, &stats))
		return "the heap is full; drop references or raise its max_size";
	shmgc__describe_fullness(&stats, buffer, CAUSE_SIZE);
	return buffer;
}

/* The errors that mean something else on shmgcd. Gives NULL for the others. */
static const char *explain_for_daemon(shmgc_heap *heap, int error)
{
	struct shmgc_heap_stats stats;

	if (error == ENOTCONN && !read_stats(heap, &stats))
		return "shmgcd has ended, and its heaps with it";
	if (error == EDEADLK)
		return "shmgcd would have to kill this process, which has a section or a pin open; end those first";
	if (error == ENFILE)
		return "shmgcd or the system has no descriptors left; raise 'ulimit -Hn' for shmgcd";
	if (error == EDQUOT)
		return "the user's quota is used up; remove a heap, or raise it with shmgcd's --param";
	return NULL;
}

static const char *explain(shmgc_heap *heap, int error, char *buffer)
{
	const char *cause = shmgc__sys_daemon() ? explain_for_daemon(heap, error) : NULL;

	if (cause)
		return cause;
	switch (error) {
	case EROFS:
		return "this process has the heap read-only";
	case EPERM:
		return "only the heap's owner may do this";
	case EACCES:
		return "the heap's owner, group and mode do not allow it; see 'shmgc ls'";
	case ENOENT:
		return "it does not exist";
	case EEXIST:
		return "it exists already";
	case ENOTCONN:
		return "this process was evicted from the heap; close the heap and open it again";
	case EBADF:
		return "the program has closed or replaced one of libshmgc's descriptors; open the heap again, and then its channels and watches";
	case EUCLEAN:
		return explain_damage(heap, buffer);
	case EAGAIN:
		return "a cycle has to run first; leave the outermost section and try again";
	case EBUSY:
		return explain_straggler(heap, buffer);
	case ENOSPC:
		return "the heap has as many of these as it can take";
	case EDQUOT:
		return "the user's quota is used up; remove a heap, or have the module's quota raised";
	case ENOMEM:
		return "the system or the cgroup has no memory left";
	case EFBIG:
		return "that is more than the heap's max_size";
	case EADDRNOTAVAIL:
		return "the arena has no room; remove a heap, or ask for a smaller max_size";
	case ENOTTY:
		return "the module is too old for this; upgrade it";
	default:
		return shmgc__errno_text(error);
	}
}

int shmgc__fail_errno(shmgc_heap *heap, const char *format, ...)
{
	char action[2 * SHMGC_NAME_SIZE], cause[CAUSE_SIZE];
	int error = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(action, sizeof(action), format, arguments);
	va_end(arguments);
	return shmgc__fail(error, "cannot %s: %s", action, explain(heap, error, cause));
}

int shmgc__fail_alloc(shmgc_heap *heap, uint64_t bytes)
{
	char buffer[CAUSE_SIZE];
	int error = errno;
	bool is_full = error == ENOSPC || error == EDQUOT || error == ENOMEM;
	const char *cause;

	cause = error == ENOSPC ? explain_full(heap, buffer) : explain(heap, error, buffer);
	if (error == ENOSPC || error == EBUSY || error == EDQUOT || error == EFBIG)
		error = ENOMEM;
	shmgc__fail(error, "cannot allocate %lu bytes: %s", bytes, cause);
	shmgc__note_refused_bytes(is_full ? bytes : 0);
	return -1;
}

// SPDX-License-Identifier: MIT
/* Claims on named locks and semaphores. */
#include <stdlib.h>
#include <string.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/sized.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "runtime/section.h"
#include "sys.h"

/* @cancelled is atomic, since one thread may cancel while another waits. */
struct shmgc_claim {
	shmgc_heap *heap;
	uint64_t serial; /* of the attachment that made it */
	uint64_t id;
	uint32_t flags; /* SHMGC_CLAIM_*, as the kernel last gave them */
	bool awaited; /* shmgc_claim_wait() has succeeded */
	bool cancelled;
	struct shmgc__fd fd; /* made on demand, under heap->lock */
	char name[SHMGC_NAME_SIZE];
};

static int fail_open(shmgc_heap *heap, const struct shmgc_ioc_claim *request, uint32_t permits)
{
	if (errno == EEXIST)
		return shmgc__fail(
			EINVAL,
			"lock \"%s\" is in use with a limit of %u, not %u; all its users must give the same number of permits",
			request->name, request->permits, permits);
	if (errno == ENOSPC)
		return shmgc__fail(
			ENOSPC, "cannot claim lock \"%s\": this process holds or awaits %u already",
			request->name, SHMGC_CLAIMS_MAX);
	return shmgc__fail_errno(heap, "claim lock \"%s\"", request->name);
}

shmgc_claim *shmgc_claim_open(shmgc_heap *heap, const char *name, uint32_t permits)
{
	struct shmgc_ioc_claim request = { .permits = permits };
	shmgc_claim *claim;

	if (shmgc__need_client(heap) || shmgc__copy_name(request.name, name, "lock"))
		return NULL;
	if (!permits) {
		shmgc__fail(EINVAL, "semaphore \"%s\" needs at least one permit", name);
		return NULL;
	}
	claim = malloc(sizeof(*claim));
	if (!claim) {
		shmgc__fail_no_memory();
		return NULL;
	}
	shmgc__note_claim(heap);
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_CLAIM, &request)) {
		fail_open(heap, &request, permits);
		free(claim);
		return NULL;
	}
	*claim = (shmgc_claim){
		.heap = heap, .serial = heap->serial, .id = request.id, .flags = request.flags
	};
	memcpy(claim->name, request.name, sizeof(claim->name));
	shmgc__retain(heap);
	return claim;
}

static int need_own(const shmgc_claim *claim)
{
	if (claim ? shmgc__need_client(claim->heap) : shmgc__fail_null("claim"))
		return -1;
	if (claim->serial == claim->heap->serial)
		return 0;
	return shmgc__fail(ESTALE, "the claim on lock \"%s\" is that of this process's parent",
			   claim->name);
}

static bool is_cancelled(const shmgc_claim *claim)
{
	return __atomic_load_n(&claim->cancelled, __ATOMIC_ACQUIRE);
}

/* After an ioctl on a claim of this process, which only a cancel can have made stale. */
static int fail_wait(const shmgc_claim *claim)
{
	if (errno == ETIMEDOUT)
		return shmgc__fail(errno, "lock \"%s\" was not free before the deadline",
				   claim->name);
	if (errno == ECANCELED || errno == ESTALE)
		return shmgc__fail(ECANCELED, "the claim on lock \"%s\" was cancelled",
				   claim->name);
	return shmgc__fail_errno(claim->heap, "wait for lock \"%s\"", claim->name);
}

/* shmgcd can make a descriptor unready only during a call on it. Keeps errno. */
static void refresh_descriptor(const shmgc_claim *claim)
{
	int saved = errno, fd = shmgc__sys_daemon() ? shmgc__fd_number(&claim->fd) : -1;
	uint64_t id;

	if (fd >= 0)
		shmgc__sys_read(fd, &id, sizeof(id));
	errno = saved;
}

static int need_to_be_able_to_wait(shmgc_heap *heap, uint64_t deadline, unsigned int flags)
{
	if (shmgc__need_client(heap) || shmgc__need_flags(flags, SHMGC_INTERRUPTIBLE))
		return -1;
	return deadline ? shmgc__need_no_section(heap, "wait for a lock") : 0;
}

int shmgc_claim_wait(shmgc_claim *claim, uint64_t deadline, unsigned int flags)
{
	struct shmgc_ioc_claim_wait request = { .deadline = deadline };
	int result;

	if (need_own(claim) || need_to_be_able_to_wait(claim->heap, deadline, flags))
		return -1;
	if ((claim->flags & SHMGC_CLAIM_HELD) && !is_cancelled(claim)) {
		claim->awaited = true;
		return 0;
	}

	request.id = claim->id;
	if (flags & SHMGC_INTERRUPTIBLE)
		result = shmgc__ioctl_once(&claim->heap->client_fd, SHMGC_IOC_CLAIM_WAIT, &request);
	else
		result = shmgc__ioctl(&claim->heap->client_fd, SHMGC_IOC_CLAIM_WAIT, &request);
	if (result) {
		refresh_descriptor(claim);
		return fail_wait(claim);
	}
	claim->flags = request.flags;
	claim->awaited = true;
	return 0;
}

bool shmgc_claim_owner_died(const shmgc_claim *claim)
{
	return claim && claim->awaited && (claim->flags & SHMGC_CLAIM_OWNER_DIED);
}

int shmgc_claim_fd(shmgc_claim *claim)
{
	shmgc_heap *heap;
	int result = 0;

	if (need_own(claim))
		return -1;
	heap = claim->heap;
	shmgc__lock(&heap->lock);
	if (!shmgc__fd_is_set(&claim->fd))
		result = shmgc__fd_keep(&claim->fd,
					shmgc__ioctl(&heap->client_fd, SHMGC_IOC_CLAIM_WATCH,
						     &(struct shmgc_ioc_id){ claim->id }));
	shmgc__unlock(&heap->lock);
	result = result ?: shmgc__fd_number(&claim->fd);
	return result < 0 ? fail_wait(claim) : result;
}

/* Sets errno but no message. A claim that has ended already is no error. */
static int end(const shmgc_claim *claim, unsigned int flags)
{
	struct shmgc_ioc_claim_end request = { .id = claim->id, .flags = flags };

	if (!shmgc__ioctl(&claim->heap->client_fd, SHMGC_IOC_CLAIM_END, &request))
		return 0;
	return errno == ESTALE ? 0 : -1;
}

int shmgc_claim_cancel(shmgc_claim *claim, unsigned int flags)
{
	if (need_own(claim) || shmgc__need_flags(flags, SHMGC_CLAIM_OWNER_DIED))
		return -1;
	if (end(claim, flags | SHMGC_CLAIM_UNUSED))
		return shmgc__fail_errno(claim->heap, "cancel a claim on \"%s\"", claim->name);
	__atomic_store_n(&claim->cancelled, true, __ATOMIC_RELEASE);
	return 0;
}

/* Keeps errno. */
static void free_claim(shmgc_claim *claim)
{
	shmgc__fd_close(&claim->fd);
	shmgc_close(claim->heap);
	free(claim);
}

int shmgc_claim_release(shmgc_claim *claim)
{
	int result;

	if (!claim)
		return 0;
	result = need_own(claim);
	/* A caller that has not waited for its permit has not been told of a death either. */
	if (!result && !is_cancelled(claim) && end(claim, claim->awaited ? 0 : SHMGC_CLAIM_UNUSED))
		result = shmgc__fail_errno(claim->heap, "release lock \"%s\"", claim->name);
	free_claim(claim);
	return result;
}

shmgc_claim *shmgc_semaphore_acquire(shmgc_heap *heap, const char *name, uint32_t permits,
				     uint64_t deadline, unsigned int flags)
{
	shmgc_claim *claim;
	int error;

	if (need_to_be_able_to_wait(heap, deadline, flags))
		return NULL;
	claim = shmgc_claim_open(heap, name, permits);
	if (!claim || !shmgc_claim_wait(claim, deadline, flags))
		return claim;
	error = errno;
	end(claim, SHMGC_CLAIM_UNUSED);
	free_claim(claim);
	errno = error;
	return NULL;
}

shmgc_claim *shmgc_lock_acquire(shmgc_heap *heap, const char *name, uint64_t deadline,
				unsigned int flags)
{
	return shmgc_semaphore_acquire(heap, name, 1, deadline, flags);
}

int shmgc_claim_next_sized(shmgc_heap *heap, uint64_t *cursor, struct shmgc_claim_info *info,
			   size_t size)
{
	struct shmgc_claim_info request = { .id = *cursor };

	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_CLAIM_NEXT, &request))
		return errno == ENOENT ? 0 : shmgc__fail_errno(heap, "list the locks");
	*cursor = request.id;
	shmgc__copy_out(info, size, &request, sizeof(request));
	return 1;
}

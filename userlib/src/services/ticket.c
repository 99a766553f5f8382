// SPDX-License-Identifier: MIT
/* Tickets. No error message shows a secret. */
#include "base/descriptor.h"
#include "base/error.h"
#include "core/device.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "open/open.h"
#include "runtime/handle.h"
#include "runtime/thread.h"

#define ISSUE_FLAGS (SHMGC_READ_ONLY | SHMGC_KEPT_BY_ALL | SHMGC_KEPT_BY_FAMILY)

static int fail_ticket(shmgc_heap *heap, const char *verb)
{
	if (errno == ESTALE)
		return shmgc__fail(
			ESTALE,
			"cannot %s a stale ticket: it was used, revoked or never issued, or has expired; get a new one",
			verb);
	if (errno == EFAULT)
		return shmgc__fail(EFAULT, "cannot %s a ticket for what is not in this heap", verb);
	if (errno == ENOSPC)
		return shmgc__fail(
			ENOSPC,
			"this process has the most tickets that it can, %u; redeem or revoke some",
			SHMGC_TICKETS_MAX);
	return shmgc__fail_errno(heap, "%s a ticket", verb);
}

static uint32_t kernel_flags(unsigned int flags)
{
	return (flags & SHMGC_READ_ONLY ? SHMGC_TICKET_READ_ONLY : 0) |
	       (flags & SHMGC_KEPT_BY_ALL ? SHMGC_TICKET_KEPT_BY_ALL : 0) |
	       (flags & SHMGC_KEPT_BY_FAMILY ? SHMGC_TICKET_KEPT_BY_FAMILY : 0);
}

int shmgc_ticket_issue(shmgc_thread *t, const void *ref, unsigned int flags, uint32_t linger_ms,
		       struct shmgc_ticket *ticket)
{
	struct shmgc_ioc_ticket request = { .flags = kernel_flags(flags), .linger_ms = linger_ms };
	shmgc_heap *heap = shmgc__heap_of(t);
	shmgc_handle handle;
	int result;

	if (!ref)
		return shmgc__keep_failure("reference");
	if (ticket ? shmgc__need_flags(flags, ISSUE_FLAGS) : shmgc__fail_null("ticket"))
		return -1;
	handle = shmgc_hold(t, ref);
	if (!handle)
		return -1;
	request.handle = shmgc__handle_index(heap, handle);
	if (shmgc__need_shareable(heap, request.handle)) {
		shmgc_drop(heap, handle);
		return -1;
	}
	result = shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_ISSUE, &request);
	shmgc_drop(heap, handle);
	if (result)
		return fail_ticket(heap, "issue");
	*ticket = request.ticket;
	return 0;
}

/* Attaches, and replaces @ticket by the one to redeem. */
static shmgc_heap *open_heap(struct shmgc_ticket *ticket, unsigned int flags)
{
	struct shmgc_ioc_ticket request = { .ticket = *ticket, .flags = kernel_flags(flags) };
	int fd, device = shmgc__open_device();

	if (device < 0)
		return NULL;
	fd = shmgc__ioctl_number(device, SHMGC_IOC_TICKET_OPEN, &request);
	shmgc__close_number(device);
	if (fd < 0) {
		fail_ticket(NULL, "redeem");
		return NULL;
	}
	*ticket = request.ticket;
	return shmgc__adopt(fd, flags & SHMGC_READ_ONLY ?: SHMGC__ANY_RIGHTS);
}

/* As shmgc__find(), but a heap that has lost its descriptors needs opening again. */
static shmgc_heap *find_usable(uint64_t id)
{
	shmgc_heap *heap = shmgc__find(id);

	if (!heap || !shmgc__has_lost_descriptors(heap))
		return heap;
	shmgc_close(heap);
	return NULL;
}

static int check_rights(shmgc_heap *heap, unsigned int flags)
{
	if (heap->read_only || !(flags & SHMGC_READ_ONLY))
		return 0;
	return shmgc__fail(
		EBUSY,
		"this process has heap %lu open for writing, and can attach only once; redeem the ticket without SHMGC_READ_ONLY, or close the heap first",
		heap->id);
}

static int redeem(shmgc_heap *heap, struct shmgc_ioc_ticket *request, shmgc_handle *result)
{
	shmgc_handle handle = shmgc__handle_new(heap);

	if (!handle)
		return -1;
	request->handle = shmgc__handle_index(heap, handle);
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_REDEEM, request)) {
		shmgc_drop(heap, handle);
		return fail_ticket(heap, "redeem");
	}
	shmgc__handle_filled(heap);
	*result = handle;
	return 0;
}

shmgc_heap *shmgc_ticket_redeem(const struct shmgc_ticket *ticket, unsigned int flags,
				shmgc_handle *handle)
{
	struct shmgc_ioc_ticket request = {};
	shmgc_heap *heap;

	if (!ticket || !handle) {
		shmgc__fail_null(ticket ? "place for the handle" : "ticket");
		return NULL;
	}
	if (shmgc__need_flags(flags, SHMGC_READ_ONLY))
		return NULL;
	request.ticket = *ticket;
	heap = find_usable(ticket->heap) ?: open_heap(&request.ticket, flags);
	if (!heap || (!check_rights(heap, flags) && !redeem(heap, &request, handle)))
		return heap;
	shmgc_close(heap);
	return NULL;
}

int shmgc_ticket_revoke(shmgc_heap *heap, const struct shmgc_ticket *ticket)
{
	struct shmgc_ioc_ticket request = {};

	if (ticket ? shmgc__need_client(heap) : shmgc__fail_null("ticket"))
		return -1;
	request.ticket = *ticket;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_REVOKE, &request))
		return fail_ticket(heap, "revoke");
	return 0;
}

int shmgc_ticket_join_family(shmgc_heap *heap, uint64_t family)
{
	struct shmgc_ioc_ticket_group request = { .id = family };

	if (shmgc__need_client(heap))
		return -1;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_JOIN, &request))
		return shmgc__fail_errno(heap, "join a family");
	return 0;
}

int shmgc_ticket_bind(shmgc_heap *heap, const struct shmgc_ticket *ticket, uint64_t carrier)
{
	struct shmgc_ioc_ticket_group request = { .id = carrier };

	if (ticket ? shmgc__need_client(heap) : shmgc__fail_null("ticket"))
		return -1;
	request.ticket = *ticket;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_BIND, &request))
		return fail_ticket(heap, "bind");
	return 0;
}

int shmgc_ticket_end_carrier(shmgc_heap *heap, uint64_t carrier)
{
	struct shmgc_ioc_ticket_group request = { .id = carrier };

	if (shmgc__need_client(heap))
		return -1;
	if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_TICKET_END_CARRIER, &request))
		return shmgc__fail_errno(heap, "revoke a carrier's tickets");
	return 0;
}

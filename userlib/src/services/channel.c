// SPDX-License-Identifier: MIT
/* Channels: the kernel's bounded queues of references. */
#include <stdlib.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/sized.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "runtime/handle.h"
#include "runtime/section.h"
#include "runtime/thread.h"

struct shmgc_channel {
	shmgc_heap *heap;
	uint64_t serial; /* of the attachment that made @fd; both change under heap->lock */
	struct shmgc__fd fd;
};

/* A channel around the endpoint that an ioctl makes. Sets errno but no message. */
static shmgc_channel *create(shmgc_heap *heap, unsigned long command, void *request)
{
	shmgc_channel *channel = calloc(1, sizeof(*channel));

	if (!channel)
		return NULL;
	channel->heap = heap;
	channel->serial = heap->serial;
	if (shmgc__fd_keep(&channel->fd, shmgc__ioctl(&heap->client_fd, command, request))) {
		free(channel);
		return NULL;
	}
	shmgc__retain(heap);
	return channel;
}

shmgc_channel *shmgc_channel_open(shmgc_heap *heap, const char *name, unsigned int flags,
				  uint32_t capacity)
{
	struct shmgc_channel_info request = { .flags = flags, .capacity = capacity };
	shmgc_channel *channel;

	if (shmgc__need_client(heap) || shmgc__need_flags(flags, SHMGC_CREATE | SHMGC_EXCLUSIVE) ||
	    shmgc__copy_name(request.name, name, "channel"))
		return NULL;
	if (capacity > SHMGC_CHANNEL_CAPACITY_MAX) {
		shmgc__fail(EINVAL, "a channel's capacity is at most %u, not %u",
			    SHMGC_CHANNEL_CAPACITY_MAX, capacity);
		return NULL;
	}
	channel = create(heap, SHMGC_IOC_CHANNEL_OPEN, &request);
	if (!channel)
		shmgc__fail_errno(heap, "open channel \"%s\"", name);
	return channel;
}

void shmgc_channel_close(shmgc_channel *channel)
{
	if (!channel)
		return;
	shmgc__fd_close(&channel->fd);
	shmgc_close(channel->heap);
	free(channel);
}

int shmgc_channel_unlink(shmgc_heap *heap, const char *name)
{
	struct shmgc_channel_info request = {};

	if (heap ? shmgc__copy_name(request.name, name, "channel") : shmgc__fail_null("heap"))
		return -1;
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_CHANNEL_UNLINK, &request))
		return shmgc__fail_errno(heap, "unlink channel \"%s\"", name);
	return 0;
}

int shmgc_channel_next_sized(shmgc_heap *heap, uint32_t *cursor, struct shmgc_channel_info *info,
			     size_t size)
{
	struct shmgc_channel_info request = { .index = *cursor };

	if (!heap)
		return shmgc__fail_null("heap");
	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_CHANNEL_NEXT, &request))
		return errno == ENOENT ? 0 : shmgc__fail_errno(heap, "list channels");
	*cursor = request.index + 1;
	shmgc__copy_out(info, size, &request, sizeof(request));
	return 1;
}

/* A child needs an endpoint of its own, or it would be cancelled along with its parent. */
static int renew_locked(shmgc_channel *channel)
{
	struct shmgc_ioc_endpoint request = { .action = SHMGC_ENDPOINT_COPY };
	shmgc_heap *heap = channel->heap;

	if (channel->serial == heap->serial)
		return 0;
	request.endpoint = shmgc__fd_number(&channel->fd);
	if (request.endpoint < 0 ||
	    shmgc__fd_keep(&channel->fd,
			   shmgc__ioctl(&heap->client_fd, SHMGC_IOC_ENDPOINT, &request)))
		return shmgc__fail_errno(heap, "open a channel again after a fork");
	__atomic_store_n(&channel->serial, heap->serial, __ATOMIC_RELEASE);
	return 0;
}

/* The number of this process's endpoint, as @number_of gives it, or -1 with an error. */
static int endpoint_of(shmgc_channel *channel, int (*number_of)(const struct shmgc__fd *fd))
{
	int result;

	if (channel ? shmgc__need_client(channel->heap) : shmgc__fail_null("channel"))
		return -1;
	if (unlikely(__atomic_load_n(&channel->serial, __ATOMIC_ACQUIRE) !=
		     channel->heap->serial)) {
		shmgc__reserve_message();
		shmgc__lock(&channel->heap->lock);
		result = renew_locked(channel);
		shmgc__unlock(&channel->heap->lock);
		if (result)
			return -1;
	}
	result = number_of(&channel->fd);
	return result < 0 ? shmgc__fail_errno(channel->heap, "use a channel") : result;
}

int shmgc_channel_fd(shmgc_channel *channel)
{
	return endpoint_of(channel, shmgc__fd_number);
}

shmgc_channel *shmgc_channel_copy(shmgc_channel *channel)
{
	struct shmgc_ioc_endpoint request = { .action = SHMGC_ENDPOINT_COPY };
	shmgc_channel *copy;

	request.endpoint = endpoint_of(channel, shmgc__fd_argument);
	if (request.endpoint < 0)
		return NULL;
	copy = create(channel->heap, SHMGC_IOC_ENDPOINT, &request);
	if (!copy)
		shmgc__fail_errno(channel->heap, "copy a channel");
	return copy;
}

static int need_tag(int32_t tag, int32_t least)
{
	return tag < least ? shmgc__fail(EINVAL, "a tag cannot be negative, as %d is", tag) : 0;
}

static int adjust(shmgc_channel *channel, uint32_t action, int32_t tag, const char *what)
{
	struct shmgc_ioc_endpoint request = { .action = action, .tag = tag };

	request.endpoint = endpoint_of(channel, shmgc__fd_argument);
	if (request.endpoint < 0 || need_tag(tag, SHMGC_ANY_TAG))
		return -1;
	if (shmgc__ioctl(&channel->heap->client_fd, SHMGC_IOC_ENDPOINT, &request))
		return shmgc__fail_errno(channel->heap, "%s a channel", what);
	return 0;
}

int shmgc_channel_cancel(shmgc_channel *channel)
{
	return adjust(channel, SHMGC_ENDPOINT_CANCEL, 0, "cancel");
}

int shmgc_channel_resume(shmgc_channel *channel)
{
	return adjust(channel, SHMGC_ENDPOINT_RESUME, 0, "resume");
}

int shmgc_channel_poll_tag(shmgc_channel *channel, int32_t tag)
{
	return adjust(channel, SHMGC_ENDPOINT_POLL_TAG, tag, "set the tag of");
}

static int fail_unreceive(shmgc_heap *heap)
{
	if (errno == ENOSPC)
		return shmgc__fail(
			errno, "cannot put a message back: the channel has %u above its capacity",
			SHMGC_JOBS_MAX);
	if (errno == EINVAL)
		return shmgc__fail(errno,
				   "cannot put back a message that this channel has not delivered");
	return shmgc__fail_errno(heap, "put a message back");
}

static int fail_transfer(shmgc_heap *heap, unsigned long command)
{
	bool sending = command == SHMGC_IOC_SEND;
	const char *verb = sending ? "send" : "receive";

	if (command == SHMGC_IOC_UNRECEIVE)
		return fail_unreceive(heap);
	switch (errno) {
	case ETIMEDOUT:
		return shmgc__fail(errno, "cannot %s: the channel had no %s before the deadline",
				   verb, sending ? "room" : "such message");
	case ECANCELED:
		return shmgc__fail(errno, "cannot %s: the channel was cancelled", verb);
	case ENOSPC:
		return shmgc__fail(errno, "cannot %s: the channel has %u unacknowledged jobs", verb,
				   SHMGC_JOBS_MAX);
	case EFAULT:
		return shmgc__fail(errno, "cannot %s what is not in this heap", verb);
	default:
		return shmgc__fail_errno(heap, "%s", verb);
	}
}

static int transfer(shmgc_channel *channel, unsigned long command, shmgc_handle handle,
		    unsigned int flags, struct shmgc_ioc_message *request)
{
	bool sending = command == SHMGC_IOC_SEND;
	long index;
	int result;

	request->endpoint = endpoint_of(channel, shmgc__fd_argument);
	if (request->endpoint < 0 || shmgc__need_flags(flags, SHMGC_INTERRUPTIBLE) ||
	    need_tag(request->tag, sending ? 0 : SHMGC_ANY_TAG))
		return -1;
	if (request->deadline && shmgc__need_no_section(channel->heap, "wait for a channel"))
		return -1;
	index = shmgc__handle_index(channel->heap, handle);
	if (index < 0 || shmgc__need_shareable(channel->heap, index))
		return -1;

	request->handle = index;
	if (flags & SHMGC_INTERRUPTIBLE)
		result = shmgc__ioctl_once(&channel->heap->client_fd, command, request);
	else
		result = shmgc__ioctl(&channel->heap->client_fd, command, request);
	return result ? fail_transfer(channel->heap, command) : 0;
}

int shmgc_send(shmgc_channel *channel, shmgc_handle handle, int32_t tag, uint64_t deadline,
	       unsigned int flags)
{
	struct shmgc_ioc_message request = { .tag = tag, .deadline = deadline };

	return transfer(channel, SHMGC_IOC_SEND, handle, flags, &request);
}

int shmgc_try_send(shmgc_thread *t, shmgc_channel *channel, const void *ref, int32_t tag)
{
	shmgc_handle handle;
	int result;

	if (!ref)
		return shmgc__keep_failure("reference");
	if (channel && shmgc__heap_of(t) && channel->heap != shmgc__heap_of(t))
		return shmgc__fail(EINVAL, "cannot send to heap %lu in a section of heap %lu",
				   channel->heap->id, shmgc__heap_of(t)->id);
	handle = shmgc_hold(t, ref);
	if (!handle)
		return -1;
	result = shmgc_send(channel, handle, tag, 0, 0);
	shmgc_drop(shmgc__heap_of(t), handle);
	return result;
}

static int receive_into(shmgc_channel *channel, unsigned long command, unsigned int flags,
			shmgc_handle *handle, struct shmgc_ioc_message *request)
{
	shmgc_handle target;

	if (!channel || !handle)
		return shmgc__fail_null(channel ? "place for the handle" : "channel");
	target = *handle ?: shmgc__handle_new(channel->heap);
	if (!target)
		return -1;
	if (!transfer(channel, command, target, flags, request)) {
		shmgc__handle_filled(channel->heap);
		*handle = target;
		return 0;
	}
	if (!*handle)
		shmgc_drop(channel->heap, target);
	return -1;
}

/* Passes on the @result of a receive, and fills in @status if that is not NULL. */
static int report(int result, struct shmgc_ioc_message *request, struct shmgc_status *status)
{
	if (result) {
		request->status.tag = SHMGC_ANY_TAG;
		request->status.error = errno;
	}
	if (status)
		*status = request->status;
	return result;
}

int shmgc_receive_numbered(shmgc_channel *channel, int32_t tag, uint64_t deadline,
			   unsigned int flags, shmgc_handle *handle, struct shmgc_status *status,
			   uint64_t *sequence)
{
	struct shmgc_ioc_message request = { .tag = tag, .deadline = deadline };
	int result = receive_into(channel, SHMGC_IOC_RECEIVE, flags, handle, &request);

	if (sequence)
		*sequence = request.sequence;
	return report(result, &request, status);
}

int shmgc_receive(shmgc_channel *channel, int32_t tag, uint64_t deadline, unsigned int flags,
		  shmgc_handle *handle, struct shmgc_status *status)
{
	return shmgc_receive_numbered(channel, tag, deadline, flags, handle, status, NULL);
}

int shmgc_unreceive(shmgc_channel *channel, shmgc_handle handle, const struct shmgc_status *status,
		    uint64_t sequence)
{
	struct shmgc_ioc_message request = { .sequence = sequence };

	if (!status)
		return shmgc__fail_null("status");
	request.tag = status->tag;
	request.status = *status;
	return transfer(channel, SHMGC_IOC_UNRECEIVE, handle, 0, &request);
}

shmgc_receipt shmgc_take(shmgc_channel *channel, int32_t tag, uint64_t deadline, unsigned int flags,
			 shmgc_handle *handle, struct shmgc_status *status)
{
	struct shmgc_ioc_message request = { .tag = tag, .deadline = deadline };
	int result;

	if (channel)
		shmgc__note_claim(channel->heap);
	result = receive_into(channel, SHMGC_IOC_TAKE, flags, handle, &request);
	return report(result, &request, status) ? 0 : request.receipt;
}

static int settle(shmgc_channel *channel, shmgc_receipt receipt, uint32_t action, const char *what)
{
	struct shmgc_ioc_settle request = { .action = action, .receipt = receipt };

	request.endpoint = endpoint_of(channel, shmgc__fd_argument);
	if (request.endpoint < 0)
		return -1;
	if (!shmgc__ioctl(&channel->heap->client_fd, SHMGC_IOC_SETTLE, &request))
		return 0;
	if (errno != ESTALE)
		return shmgc__fail_errno(channel->heap, "%s a job", what);
	return shmgc__fail(
		ESTALE,
		"cannot %s the job: it was settled before, or belongs to another channel or process",
		what);
}

int shmgc_acknowledge(shmgc_channel *channel, shmgc_receipt receipt)
{
	return settle(channel, receipt, SHMGC_SETTLE_ACKNOWLEDGE, "acknowledge");
}

int shmgc_give_up(shmgc_channel *channel, shmgc_receipt receipt)
{
	return settle(channel, receipt, SHMGC_SETTLE_GIVE_UP, "give up");
}

int shmgc_put_back(shmgc_channel *channel, shmgc_receipt receipt)
{
	return settle(channel, receipt, SHMGC_SETTLE_UNDO, "put back");
}

int shmgc_channel_length(shmgc_channel *channel, uint32_t *jobs)
{
	struct shmgc_ioc_length request = { .endpoint = endpoint_of(channel, shmgc__fd_argument) };

	if (request.endpoint < 0)
		return -1;
	if (shmgc__ioctl(&channel->heap->client_fd, SHMGC_IOC_LENGTH, &request))
		return shmgc__fail_errno(channel->heap, "count a channel's messages");
	if (jobs)
		*jobs = request.jobs;
	return request.messages;
}

/* SPDX-License-Identifier: MIT */
/*
 * Channels: named, bounded queues of references that the kernel holds.
 *
 * A message is a reference and a tag. It is in the queue or in one receiver's
 * handle, whoever is killed or stopped. Messages that match a receive arrive in
 * the order sent. Read-only clients can send and receive too. With shmgc_take(),
 * a message also outlasts a receiver that dies while it works on it.
 *
 * Sending and receiving take one system call each. They are not cancellation
 * points of pthreads, and can fail with:
 *
 *   ETIMEDOUT  the deadline passed; with a deadline of 0, the call would wait
 *   ECANCELED  see shmgc_channel_cancel()
 *   EINTR      a signal handler ran, and SHMGC_INTERRUPTIBLE was given
 *   EDEADLK    called inside a section with a deadline other than 0
 *   ESTALE     the handle was dropped
 */
#ifndef SHMGC_CHANNEL_H
#define SHMGC_CHANNEL_H

#include <shmgc/handle.h>
#include <shmgc/type.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_channel shmgc_channel;

/*
 * Opens a channel. Takes SHMGC_CREATE and SHMGC_EXCLUSIVE. A new one has room
 * for @capacity messages; 0 selects SHMGC_CHANNEL_CAPACITY_DEFAULT. Each open
 * gives a shmgc_channel of its own, which keeps the heap open. Any thread may
 * use it, and a child of fork() gets a copy that is not cancelled.
 *
 * ENOENT        no such channel
 * EEXIST        it exists, and SHMGC_EXCLUSIVE was given
 * EROFS         it would be created, and the heap was opened read-only
 * EINVAL        @capacity is above SHMGC_CHANNEL_CAPACITY_MAX
 * ENOSPC        the heap has SHMGC_CHANNELS_MAX channels
 * EDQUOT        the user's quota is used up
 * EMFILE        the process has too many descriptors
 * ENAMETOOLONG  the name has SHMGC_NAME_SIZE bytes or more
 */
shmgc_channel *shmgc_channel_open(shmgc_heap *heap, const char *name, unsigned int flags,
				  uint32_t capacity);

/*
 * Opens the same channel again, even if it has been unlinked. The copy has its
 * own descriptor and tag to poll for, and is not cancelled.
 *
 * EMFILE  the process has too many descriptors
 */
shmgc_channel *shmgc_channel_copy(shmgc_channel *channel);

/* No thread may be using it. NULL is ignored. Keeps errno and the error message. */
void shmgc_channel_close(shmgc_channel *channel);

/*
 * Removes a channel's name. It keeps its messages until nobody has it open.
 *
 * ENOENT  no such channel
 * EROFS   the heap was opened read-only
 */
int shmgc_channel_unlink(shmgc_heap *heap, const char *name);

int shmgc_channel_next_sized(shmgc_heap *heap, uint32_t *cursor, struct shmgc_channel_info *info,
			     size_t size);

/* Lists channels. Set *@cursor to 0 at first. Returns 1 with @info, 0 at the end, or -1. */
static inline int shmgc_channel_next(shmgc_heap *heap, uint32_t *cursor,
				     struct shmgc_channel_info *info)
{
	return shmgc_channel_next_sized(heap, cursor, info, sizeof(*info));
}

/*
 * Sends a handle's reference, waiting for room until @deadline. The handle stays
 * the caller's. Takes SHMGC_INTERRUPTIBLE.
 *
 * EINVAL  @tag is negative
 * EFAULT  the reference is not one of this heap's
 * EDQUOT  the user's quota is used up
 */
int shmgc_send(shmgc_channel *channel, shmgc_handle handle, int32_t tag, uint64_t deadline,
	       unsigned int flags);

/*
 * The same for a pointer, inside a section, with a deadline of 0. A NULL @ref is
 * taken for a failed call's result: this fails and keeps errno, or sets EINVAL if
 * errno is 0.
 */
int shmgc_try_send(shmgc_thread *t, shmgc_channel *channel, const void *ref, int32_t tag);

/*
 * Takes the oldest message with @tag, or with any for SHMGC_ANY_TAG, waiting
 * until @deadline. Its reference replaces that of *@handle; if *@handle is 0, a
 * new handle is stored there on success. @status may be NULL, and is filled in
 * on failure too; its layout is fixed. Takes SHMGC_INTERRUPTIBLE.
 */
int shmgc_receive(shmgc_channel *channel, int32_t tag, uint64_t deadline, unsigned int flags,
		  shmgc_handle *handle, struct shmgc_status *status);

/* As shmgc_receive(), and sets *@sequence for shmgc_unreceive(). */
int shmgc_receive_numbered(shmgc_channel *channel, int32_t tag, uint64_t deadline,
			   unsigned int flags, shmgc_handle *handle, struct shmgc_status *status,
			   uint64_t *sequence);

/*
 * Undoes the shmgc_receive_numbered() that gave these results. The message regains
 * its place, even in a full or cancelled channel, and that delivery is not counted.
 * It keeps its source, unless this process is read-only and so becomes the source.
 * The handle stays the caller's.
 *
 * EINVAL  no receive from this channel can have given @sequence and @status
 * ENOSPC  the channel's messages and jobs are SHMGC_JOBS_MAX above its capacity
 * EDQUOT  the user's quota is used up
 */
int shmgc_unreceive(shmgc_channel *channel, shmgc_handle handle, const struct shmgc_status *status,
		    uint64_t sequence);

typedef uint64_t shmgc_receipt;

/*
 * As shmgc_receive(), but the message becomes a job of this process, and the
 * result is its receipt, or 0 on failure. The channel keeps a job, outside its
 * capacity, until one of the next three calls settles it. If the process ends,
 * detaches from the heap or is evicted first, the message returns to the queue,
 * ahead of all that were sent after it. @status->deliveries says how often it
 * has been delivered, this time included. A child of fork() gets no jobs.
 *
 * ENOSPC  the channel has SHMGC_JOBS_MAX jobs
 */
shmgc_receipt shmgc_take(shmgc_channel *channel, int32_t tag, uint64_t deadline, unsigned int flags,
			 shmgc_handle *handle, struct shmgc_status *status);

/*
 * Ends a job for good. The handle stays the caller's. Any thread may settle a
 * job, in a section or outside, and through a cancelled channel too.
 *
 * ESTALE    the job was settled before, or is another channel's or process's
 * ENOTCONN  this process was evicted, and the message has gone back
 */
int shmgc_acknowledge(shmgc_channel *channel, shmgc_receipt receipt);

/* Returns a job to its place in the queue, even if that is full. Fails as shmgc_acknowledge(). */
int shmgc_give_up(shmgc_channel *channel, shmgc_receipt receipt);

/* As shmgc_give_up(), for a job that was not begun: this delivery is not counted. */
int shmgc_put_back(shmgc_channel *channel, shmgc_receipt receipt);

/*
 * How many messages are queued, or -1. Unless @jobs is NULL, it gets the number
 * that were taken and not settled at the same moment, by any process.
 */
int shmgc_channel_length(shmgc_channel *channel, uint32_t *jobs);

/*
 * Makes sends and receives through this shmgc_channel fail with ECANCELED, those
 * that are waiting and those to come, until it is resumed. No message is lost.
 */
int shmgc_channel_cancel(shmgc_channel *channel);
int shmgc_channel_resume(shmgc_channel *channel);

/*
 * A descriptor for poll() or epoll, or -1. It is readable while a message waits,
 * writable while there is room, and both while cancelled or after an eviction. It
 * stays the channel's. A child of fork() must ask for it again.
 */
int shmgc_channel_fd(shmgc_channel *channel);

/* Makes only messages with @tag count as readable. At first it is SHMGC_ANY_TAG. */
int shmgc_channel_poll_tag(shmgc_channel *channel, int32_t tag);

/*
 * How many whole items of @type a message's bytes make: elements of the trailing
 * array if @type has one, else structs. Makes no system call.
 *
 * EDOM  the bytes end inside an item
 */
int64_t shmgc_status_items(const struct shmgc_status *status, shmgc_type type);

/*
 * How many basic elements they make, those of a last, partial item included.
 * Each listed field is one, and so is each member of a fixed array.
 *
 * EDOM  the bytes end inside a basic element
 */
int64_t shmgc_status_elements(const struct shmgc_status *status, shmgc_type type);

SHMGC_END_DECLS_

#endif /* SHMGC_CHANNEL_H */

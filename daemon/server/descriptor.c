// SPDX-License-Identifier: GPL-2.0
/*
 * Each open file is a pair of sockets. Programs pass and inherit their end like any descriptor,
 * and attach it to their calls, where its cookie says which file it is. The daemon's end hangs up
 * when the last copy has been closed, and that releases the file.
 *
 * A file is readable while a byte is queued towards the program, and unwritable while a large
 * message is queued the other way. The daemon can make a file ready at any time. Taking that back
 * needs the program's end, so it has to wait for the next call on that file.
 */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "base/workqueue.h"
#include "server/descriptor.h"

/* A socket is writable while it has used at most a quarter of its smallest possible buffer. */
#define FILLER_SIZE 2048
#define QUEUES_MAX 2

/**
 * struct descriptor - one pair
 * @file: held
 * @cookie: that of the program's end
 * @socket: the daemon's end
 * @shown: EPOLLIN and EPOLLOUT, as the program's end has them
 * @listeners: listen to the queues that the file's poll operation named
 * @nr_listeners: how many do
 * @change: in the list of changes, if one of those has been woken
 */
struct descriptor {
	struct file *file;
	u64 cookie;
	int socket;
	__poll_t shown;
	struct listener {
		struct host_listener base;
		struct descriptor *descriptor;
	} listeners[QUEUES_MAX];
	unsigned int nr_listeners;
	struct list_head change;
};

/* Guards by_cookie and each descriptor's readiness. It comes before a channel's lock. */
static DEFINE_MUTEX(table_lock);
static DEFINE_XARRAY(by_cookie);

/* Guards the list. It is taken during wake-ups, under any of the module's locks. */
static DEFINE_MUTEX(changes_lock);
static LIST_HEAD(changes);
/* Those in the list, and the one that is being announced. */
static atomic_t unannounced;

/* Held while files are released, so that a later call can wait for that. */
static DEFINE_MUTEX(release_lock);
static int hangups; /* an epoll of the daemon's ends */

static u64 cookie_of(int socket)
{
	socklen_t size = sizeof(u64);
	u64 cookie;

	return getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size) ? 0 : cookie;
}

static void take_byte(int socket)
{
	char byte;

	recv(socket, &byte, 1, MSG_DONTWAIT);
}

/* Without the program's end, which is then -1, readiness can only be added. */
static void show_locked(struct descriptor *descriptor, __poll_t events, int programs_end)
{
	static const char filler[FILLER_SIZE];
	__poll_t gained = events & ~descriptor->shown, lost = descriptor->shown & ~events;

	if (programs_end < 0)
		lost = 0;
	if (gained & EPOLLIN)
		send(descriptor->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (gained & EPOLLOUT)
		take_byte(descriptor->socket);
	if (lost & EPOLLIN)
		take_byte(programs_end);
	if (lost & EPOLLOUT)
		send(programs_end, filler, sizeof(filler), MSG_DONTWAIT | MSG_NOSIGNAL);
	descriptor->shown ^= gained | lost;
}

static void update_locked(struct descriptor *descriptor, int programs_end)
{
	struct file *file = descriptor->file;

	show_locked(descriptor, file->f_op->poll(file, NULL), programs_end);
}

/* After a call on a file that can be polled. */
void descriptor_update(int programs_end)
{
	struct descriptor *descriptor;

	mutex_lock(&table_lock);
	descriptor = xa_load(&by_cookie, cookie_of(programs_end));
	if (descriptor && descriptor->file)
		update_locked(descriptor, programs_end);
	mutex_unlock(&table_lock);
}

static void announce_later(struct work_struct *work)
{
	descriptors_announce();
}

static DECLARE_WORK(announcer, announce_later);

static void note_change(struct host_listener *listener)
{
	struct descriptor *descriptor = container_of(listener, struct listener, base)->descriptor;

	mutex_lock(&changes_lock);
	if (list_empty(&descriptor->change)) {
		list_add_tail(&descriptor->change, &changes);
		atomic_inc(&unannounced);
	}
	mutex_unlock(&changes_lock);
	/* A thread that serves a call announces before it replies. */
	if (!current)
		queue_work(shmgc_workqueue, &announcer);
}

/* Takes @descriptor off the list, or the first if that is NULL. Returns it if it was there. */
static struct descriptor *take_change(struct descriptor *descriptor)
{
	mutex_lock(&changes_lock);
	descriptor = descriptor ?: list_first_entry_or_null(&changes, struct descriptor, change);
	if (descriptor && list_empty(&descriptor->change))
		descriptor = NULL;
	if (descriptor)
		list_del_init(&descriptor->change);
	mutex_unlock(&changes_lock);
	return descriptor;
}

/* Makes files ready after wake-ups. The caller holds no lock. */
void descriptors_announce(void)
{
	struct descriptor *descriptor;

	if (!atomic_read_acquire(&unannounced))
		return;
	mutex_lock(&table_lock);
	while ((descriptor = take_change(NULL))) {
		update_locked(descriptor, -1);
		atomic_add_return(-1, &unannounced);
	}
	mutex_unlock(&table_lock);
}

/* A pair without a file, or an ERR_PTR(). It is freed when the program's end has been closed. */
struct descriptor *descriptor_create(int *programs_end)
{
	struct descriptor *descriptor = kzalloc(sizeof(*descriptor), GFP_KERNEL);
	struct epoll_event event = { .data.ptr = descriptor };
	int ends[2], err;

	if (!descriptor)
		return ERR_PTR(-ENOMEM);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		kfree(descriptor);
		return ERR_PTR(-ENFILE);
	}
	descriptor->socket = ends[0];
	descriptor->cookie = cookie_of(ends[1]);
	descriptor->shown = EPOLLOUT;
	INIT_LIST_HEAD(&descriptor->change);

	mutex_lock(&table_lock);
	err = xa_insert(&by_cookie, descriptor->cookie, descriptor, GFP_KERNEL);
	if (!err && epoll_ctl(hangups, EPOLL_CTL_ADD, descriptor->socket, &event)) {
		xa_erase(&by_cookie, descriptor->cookie);
		err = -ENOMEM;
	}
	mutex_unlock(&table_lock);
	if (!err) {
		*programs_end = ends[1];
		return descriptor;
	}
	close(ends[0]);
	close(ends[1]);
	kfree(descriptor);
	return ERR_PTR(err);
}

static void listen_to(poll_table *table, wait_queue_head_t *queue)
{
	struct descriptor *descriptor = table->context;
	struct listener *listener;

	WARN_ON_ONCE(descriptor->nr_listeners == QUEUES_MAX);
	listener = &descriptor->listeners[descriptor->nr_listeners++];
	*listener = (struct listener){ .base.wake = note_change, .descriptor = descriptor };
	host_listen(&listener->base, queue);
}

/* Takes over the reference to @file. */
void descriptor_install(struct descriptor *descriptor, struct file *file, int programs_end)
{
	poll_table table = { listen_to, descriptor };
	int least = 0;

	mutex_lock(&table_lock);
	descriptor->file = file;
	if (file->f_op->poll) {
		setsockopt(programs_end, SOL_SOCKET, SO_SNDBUF, &least, sizeof(least));
		show_locked(descriptor, file->f_op->poll(file, &table), programs_end);
	}
	mutex_unlock(&table_lock);
}

/* The file for fput(), or NULL if the socket is none of this daemon's. */
struct file *descriptor_get_file(int programs_end)
{
	u64 cookie = cookie_of(programs_end);
	struct descriptor *descriptor;
	struct file *file;

	mutex_lock(&table_lock);
	descriptor = xa_load(&by_cookie, cookie);
	file = descriptor && descriptor->file ? get_file(descriptor->file) : NULL;
	mutex_unlock(&table_lock);
	return file;
}

static void release(struct descriptor *descriptor)
{
	mutex_lock(&table_lock);
	xa_erase(&by_cookie, descriptor->cookie);
	for (unsigned int i = 0; i < descriptor->nr_listeners; i++)
		host_stop_listening(&descriptor->listeners[i].base);
	if (take_change(descriptor))
		atomic_dec(&unannounced);
	mutex_unlock(&table_lock);

	epoll_ctl(hangups, EPOLL_CTL_DEL, descriptor->socket, NULL);
	close(descriptor->socket);
	if (descriptor->file)
		fput(descriptor->file);
	kfree(descriptor);
}

/* When this returns, each file that was closed before the call has been released. */
void descriptors_release_closed(void)
{
	struct epoll_event event;

	mutex_lock(&release_lock);
	while (TEMP_FAILURE_RETRY(epoll_wait(hangups, &event, 1, 0)) > 0)
		release(event.data.ptr);
	mutex_unlock(&release_lock);
}

static void *await_hangups(void *unused)
{
	pthread_setname_np(pthread_self(), "shmgc/release");
	for (;;) {
		poll(&(struct pollfd){ .fd = hangups, .events = POLLIN }, 1, -1);
		descriptors_release_closed();
	}
	return NULL;
}

int descriptors_init(void)
{
	hangups = epoll_create1(EPOLL_CLOEXEC);
	return hangups < 0 ? -errno : host_thread_start(await_hangups, NULL);
}

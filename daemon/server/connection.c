// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "host/cgroup.h"
#include "server/connection.h"
#include "server/requests.h"

/* Loads the module's code, with the parameters as they have been set. Returns a negative errno. */
int server_init(void)
{
	shmgc_cgroup_init();
	return host_module_init() ?: descriptors_init();
}

static int send_result(int socket, int result)
{
	struct shmgc__wire_reply header = { .kind = SHMGC__WIRE_DONE, .result = result };

	return message_send(socket, header, NULL, 0, -1);
}

/* Makes the sender this thread's current task. That is kept, since the next call is likely its. */
static int identify(const struct message *request)
{
	const struct shmgc__wire_request *header = &request->header;
	struct task_struct *task = current;
	pid_t pid = request->sender.pid;

	host_caller.euid = request->sender.uid;
	host_caller.egid = request->sender.gid;
	if (task && task->serial == header->thread && task->mm->token == header->process &&
	    task->mm->pid == pid)
		return 0;

	/* A thread id from another PID namespace means nothing here. */
	current = host_task_get(pid, header->process, header->pid == pid ? header->tid : 0,
				header->thread);
	if (task)
		put_task_struct(task);
	return current ? 0 : -ENOMEM;
}

static int serve_as_task(struct call *call)
{
	int result;

	if (!host_task_begin_call(current))
		return -ESRCH;
	result = request_serve(call);
	host_task_end_call(current);
	return result;
}

static void serve_call(struct call *call)
{
	int err;

	call->interrupted = false;
	call->argument_size = 0;
	call->reply = (struct shmgc__wire_reply){ .kind = SHMGC__WIRE_DONE };
	call->reply_length = 0;
	call->reply_fd = -1;
	call->reply.result = identify(&call->request) ?: serve_as_task(call);

	/* First, or a close() that follows the reply might not be the last. */
	message_close_fds(&call->request);
	err = message_send(call->socket, call->reply, call->payload, call->reply_length,
			   call->reply_fd);
	/* The user has too many descriptors on their way. */
	if (err == -ETOOMANYREFS)
		err = send_result(call->socket, -ENFILE);
	call->lost |= !!err;
	if (call->reply_fd >= 0)
		close(call->reply_fd);
}

static bool is_connection(int fd)
{
	socklen_t size = sizeof(int);
	int domain, type;

	return !getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) && domain == AF_UNIX &&
	       !getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) && type == SOCK_SEQPACKET;
}

static int add_connection(struct message *request)
{
	if (request->nr_fds != 1 || !is_connection(request->fds[0]))
		return -EBADF;
	connection_start(request->fds[--request->nr_fds]);
	return 0;
}

static void serve_message(struct call *call)
{
	struct message *request = &call->request;
	int err = message_receive(call->socket, request, call->payload, SHMGC__WIRE_PAYLOAD_MAX);

	if (!err && request->header.kind == SHMGC__WIRE_CONNECT)
		err = add_connection(request);
	else if (!err && request->header.kind != SHMGC__WIRE_INTERRUPT)
		serve_call(call);
	message_close_fds(request);
	if (err)
		call->lost = err == -ENOTCONN || send_result(call->socket, err);
}

static void *serve(void *argument)
{
	struct call *call = argument;

	pthread_setname_np(pthread_self(), "shmgc/call");
	current_call = call;
	call->lost = send_result(call->socket, 0);
	while (!call->lost)
		serve_message(call);

	current_call = NULL;
	if (current)
		put_task_struct(current);
	close(call->socket);
	close(call->bell);
	kfree(call);
	return NULL;
}

/* Greets with an error, if that needs no waiting, and closes the socket. */
void connection_refuse(int socket, int err)
{
	fcntl(socket, F_SETFL, O_NONBLOCK);
	send_result(socket, err);
	close(socket);
}

/* Takes over the socket. */
void connection_start(int socket)
{
	struct call *call = kzalloc(sizeof(*call), GFP_KERNEL);
	int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on = 1;
	int err = bell < 0 ? -ENFILE : -ENOMEM;

	if (call && bell >= 0 && !setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on))) {
		call->socket = socket;
		call->bell = bell;
		orphan_guard_init(&call->guard, socket);
		err = host_thread_start(serve, call);
	}
	if (!err)
		return;
	connection_refuse(socket, err);
	if (bell >= 0)
		close(bell);
	kfree(call);
}

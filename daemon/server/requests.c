// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/cred.h>
#include <linux/kobject.h>

#include "files/mapping.h"
#include "server/binding.h"
#include "server/eviction.h"
#include "server/requests.h"
#include "services/check.h"
#include "services/lock.h"
#include "services/queue.h"

#define PARAMETERS "parameters/"
#define ASLEEP "asleep/"
#define WRITABLE_BY_OWNER 0200

static_assert(HOST_ATTRIBUTE_SIZE <= SHMGC__WIRE_PAYLOAD_MAX);

/*
 * The kernel ends a client and releases a file before munmap(), close() or waitpid() returns. The
 * daemon learns of those a moment later, so a call that could tell the difference catches up first.
 */
static void catch_up(void)
{
	bindings_end_unmapped(NULL);
	descriptors_release_closed();
}

static bool is_command(const struct call *call, unsigned int command)
{
	return !((call->request.header.command ^ command) & ~IOCSIZE_MASK);
}

/* Whether the outcome of a client's call can depend on another client having ended. */
static bool looks_at_others(const struct call *call)
{
	return is_command(call, SHMGC_IOC_PIN_KEY) || is_command(call, SHMGC_IOC_TICKET_REDEEM) ||
	       is_command(call, SHMGC_IOC_TICKET_REVOKE) || is_command(call, SHMGC_IOC_CLONE) ||
	       is_command(call, SHMGC_IOC_RESERVE) || is_command(call, SHMGC_IOC_CLONE_FOR);
}

/* Calls on jobs and locks are frequent, and depend only on the clients that have some. */
static void catch_up_for(const struct call *call)
{
	if (looks_at_others(call))
		catch_up();
	else if (is_command(call, SHMGC_IOC_RECEIVE) || is_command(call, SHMGC_IOC_TAKE) ||
		 is_command(call, SHMGC_IOC_LENGTH))
		bindings_end_unmapped(shmgc_job_count);
	else if (is_command(call, SHMGC_IOC_CLAIM) || is_command(call, SHMGC_IOC_CLAIM_WAIT))
		bindings_end_unmapped(shmgc_claim_count);
}

static bool adds_pin(const struct call *call)
{
	return is_command(call, SHMGC_IOC_PIN) || is_command(call, SHMGC_IOC_PIN_KEY) ||
	       is_command(call, SHMGC_IOC_PIN_SHARE);
}

/* Whether the call evicts the caller's own client, which has a section or a pin. */
static bool would_kill_caller(const struct call *call)
{
	bool evicts_one = is_command(call, SHMGC_IOC_EVICT), fatal;
	struct shmgc_client *client;
	struct shmgc_ioc_id wanted;
	struct file *own;

	if ((!evicts_one && !is_command(call, SHMGC_IOC_RESET)) ||
	    !(call->files[0]->f_mode & FMODE_WRITE))
		return false;
	/* For any file but a heap's, this finds nothing. */
	own = shmgc_mapping_find_file(call->files[0]->private_data);
	if (IS_ERR(own))
		return false;
	client = client_of(own);
	memcpy(&wanted, call->payload, sizeof(wanted));
	fatal = (!evicts_one || wanted.id == client->id) && eviction_would_kill(client);
	fput(own);
	return fatal;
}

static long serve_open(struct call *call)
{
	struct file *file = host_open_device();
	int err = PTR_ERR_OR_ZERO(file) ?: get_unused_fd_flags(O_CLOEXEC);

	if (!err)
		fd_install(0, file);
	else if (!IS_ERR(file))
		fput(file);
	return err;
}

static long run_ioctl(struct call *call)
{
	const struct shmgc__wire_request *header = &call->request.header;
	struct file *file = call->files[0];

	return file->f_op->unlocked_ioctl(file, header->command, header->address);
}

/* Allocation is too common to catch up first. But a dead client must not make it fail. */
static long run_alloc(struct call *call)
{
	int ended = bindings_ended();
	long result = run_ioctl(call);

	if (!result)
		return 0;
	catch_up();
	return result == -EAGAIN || ended == bindings_ended() ? result : run_ioctl(call);
}

static long run_unless_orphaned(struct call *call)
{
	long result = orphan_guard_enter(&call->guard) ? run_ioctl(call) : -EINTR;

	orphan_guard_leave(&call->guard);
	return result;
}

static long serve_ioctl(struct call *call)
{
	const struct shmgc__wire_request *header = &call->request.header;
	struct file *file = call->files[0];
	struct shmgc_client *client = client_of(file);
	size_t size = _IOC_SIZE(header->command);
	long result;

	if (header->command > UINT_MAX || !file->f_op->unlocked_ioctl)
		return -ENOTTY;
	if (size > SHMGC__WIRE_PAYLOAD_MAX)
		return -E2BIG;
	if (call->request.length != (header->command & IOC_IN ? size : 0))
		return -EPROTO;
	memset(call->payload + call->request.length, 0,
	       max(size, sizeof(struct shmgc_ioc_id)) - call->request.length);
	call->argument_size = size;

	if (is_command(call, SHMGC_IOC_ALLOC) && client)
		return run_alloc(call);

	/* The device's file has no private data, and a heap's has the heap. */
	call->guard.heap = client ? client->heap : file->private_data;
	orphans_await(call->guard.heap);
	/* Others rely on the waits in these, so the caller's death must not cut them short. */
	if (client)
		catch_up_for(call);
	else
		catch_up();
	if (!client && would_kill_caller(call))
		return -EDEADLK;
	result = run_unless_orphaned(call);

	/* An eviction that is under way may have counted the pins already. */
	smp_mb();
	if (client && adds_pin(call) && shmgc_view_is_detached(&client->view))
		return -ENOTCONN;
	return result;
}

static long serve_read(struct call *call)
{
	const struct shmgc__wire_request *header = &call->request.header;
	struct file *file = call->files[0];
	loff_t position = 0;

	if (!file->f_op->read)
		return -EINVAL;
	call->argument_size = min(header->size, SHMGC__WIRE_PAYLOAD_MAX);
	return file->f_op->read(file, u64_to_user_ptr(header->address), call->argument_size,
				&position);
}

static long serve_map(struct call *call)
{
	const struct shmgc__wire_request *header = &call->request.header;
	int fd = binding_map(call->files[0], header->address, header->size,
			     header->command & PROT_WRITE);

	if (fd < 0)
		return fd;
	call->reply_fd = fd;
	return 0;
}

/* The address 0 stands for all pages. */
static long serve_touch(struct call *call)
{
	struct shmgc_client *client = client_of(call->files[0]);
	u64 address = call->request.header.address;

	if (!client || !client->checking ||
	    (address && address - client->heap->layout.data >= client->heap->span))
		return -EINVAL;
	if (READ_ONCE(client->mm) != current->mm || shmgc_mutator_is_gone(client->mutator))
		return -ENOTCONN;
	return address ? shmgc_check_access(client, address & PAGE_MASK) :
			 shmgc_check_unwatch(client);
}

static long list_parameters(char *text)
{
	char *end = text;

	for (const struct kernel_param *param = host_params; param; param = param->next)
		end += sprintf(end, "%s\n", param->name);
	return end - text;
}

static long serve_parameter(struct call *call, const char *name, const char *value)
{
	const struct kernel_param *param = host_param_find(name);

	if (!*name && !value)
		return list_parameters(call->payload);
	if (!param)
		return -ENOENT;
	if (!value)
		return param->ops->get(call->payload, param);
	if (!(param->mode & WRITABLE_BY_OWNER) || current_euid() != geteuid())
		return -EACCES;
	return param->ops->set(value, param);
}

static long serve_attribute(struct call *call)
{
	size_t length = call->request.length;
	char *name = call->payload, *value, path[128];
	long result;

	if (!length || name[length - 1])
		return -EPROTO;
	value = strlen(name) + 1 < length ? name + strlen(name) + 1 : NULL;

	catch_up();
	if (!strncmp(name, PARAMETERS, strlen(PARAMETERS)))
		result = serve_parameter(call, name + strlen(PARAMETERS), value);
	else if (value)
		result = -EACCES;
	else if (!strncmp(name, ASLEEP, strlen(ASLEEP)))
		result = sprintf(call->payload, "%d\n",
				 caller_is_asleep(strtol(name + strlen(ASLEEP), NULL, 10)));
	else if (snprintf(path, sizeof(path), KBUILD_MODNAME "/%s", name) >= sizeof(path))
		result = -ENOENT;
	else
		result = host_sysfs_read(path, call->payload);
	call->reply_length = max(result, 0);
	return result;
}

static const struct handler {
	long (*serve)(struct call *call);
	bool needs_file;
} handlers[] = {
	[SHMGC__WIRE_OPEN] = { serve_open },	     [SHMGC__WIRE_IOCTL] = { serve_ioctl, true },
	[SHMGC__WIRE_READ] = { serve_read, true },   [SHMGC__WIRE_MAP] = { serve_map, true },
	[SHMGC__WIRE_TOUCH] = { serve_touch, true }, [SHMGC__WIRE_ATTRIBUTE] = { serve_attribute },
};

/* A descriptor of a daemon that has ended is hung up. Any other is simply not ours. */
static int refuse_stranger(int fd)
{
	struct pollfd state = { .fd = fd };

	return poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) ? -ENOTCONN : -ENOTTY;
}

static long dispatch(struct call *call)
{
	u32 kind = call->request.header.kind;

	if (kind >= ARRAY_SIZE(handlers) || !handlers[kind].serve)
		return -EPROTO;
	if (handlers[kind].needs_file && !call->files[0])
		return call->request.nr_fds ? refuse_stranger(call->request.fds[0]) : -EBADF;
	return handlers[kind].serve(call);
}

/* Returns the reply's result, and fills in the rest of the reply. */
long request_serve(struct call *call)
{
	const struct message *request = &call->request;
	long result;

	for (unsigned int i = 0; i < SHMGC__WIRE_FDS_MAX; i++)
		call->files[i] = i < request->nr_fds ? descriptor_get_file(request->fds[i]) : NULL;
	result = dispatch(call);
	for (unsigned int i = 0; i < request->nr_fds; i++) {
		if (!call->files[i])
			continue;
		if (call->files[i]->f_op->poll)
			descriptor_update(request->fds[i]);
		fput(call->files[i]);
	}
	descriptors_announce();
	return result == -ERESTARTSYS || result == -ERESTARTNOHAND ? -EINTR : result;
}

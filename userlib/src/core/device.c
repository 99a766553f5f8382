// SPDX-License-Identifier: MIT
/* The calls that go to the device and need no open heap. */
#include "base/descriptor.h"
#include "base/error.h"
#include "base/sized.h"
#include "core/device.h"
#include "core/explain.h"
#include "sys.h"

static int fail_daemon(const char *path)
{
	switch (errno) {
	case ENOTCONN:
		return shmgc__fail(
			ENODEV,
			"no shmgcd is listening at %s; start one there, use 'shmgc run', or unset SHMGC_SOCKET to use the module",
			path);
	case EACCES:
	case EPERM:
		return shmgc__fail(
			EACCES,
			"the shmgcd at %s is another user's, and serves only that user; start your own with 'shmgc run'",
			path);
	case EPROTO:
		return shmgc__fail(
			EPROTO,
			"the shmgcd at %s is not of this library's version, %s; use the two from one release",
			path, shmgc_library_version());
	case ESRCH:
		return shmgc__fail(
			ENODEV,
			"the shmgcd at %s cannot see this process; start it in this PID namespace, or in one around it",
			path);
	case ENFILE:
		return shmgc__fail(
			ENFILE,
			"the shmgcd at %s or the system has no descriptors left; raise 'ulimit -Hn' for it",
			path);
	default:
		return shmgc__fail_system("reach the shmgcd that SHMGC_SOCKET names, %s", path);
	}
}

static int open_any_version(struct shmgc_ioc_version *version)
{
	int fd = shmgc__sys_open_device();

	if (fd < 0 && shmgc__sys_daemon())
		return fail_daemon(shmgc__sys_daemon());
	if (fd < 0 && (errno == ENOENT || errno == ENXIO || errno == ENODEV))
		return shmgc__fail(
			ENODEV,
			"the shmgc module is not loaded, or %s is missing here; run 'sudo modprobe shmgc', and pass the device to containers; or start the program with 'shmgc run --', which needs neither",
			SHMGC_DEVICE);
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return shmgc__fail(
			EACCES,
			"no permission to open %s; join the group shmgc with 'sudo usermod -aG shmgc $USER' and log in again",
			SHMGC_DEVICE);
	if (fd < 0)
		return shmgc__fail_system("open %s", SHMGC_DEVICE);
	if (shmgc__ioctl_number(fd, SHMGC_IOC_VERSION, version)) {
		shmgc__close_number(fd);
		if (shmgc__sys_daemon())
			return fail_daemon(shmgc__sys_daemon());
		/* Every version of the module answers this, so the refusal is the system's. */
		if (errno == ENOTTY)
			return shmgc__fail(ENODEV, "%s is not the shmgc module's device here",
					   SHMGC_DEVICE);
		return shmgc__fail_system("ask %s for its version", SHMGC_DEVICE);
	}
	return fd;
}

int shmgc__open_device(void)
{
	struct shmgc_ioc_version version = {};
	int fd = open_any_version(&version);

	if (fd < 0 || version.abi == SHMGC_ABI_VERSION)
		return fd;
	shmgc__close_number(fd);
	return shmgc__fail(EPROTO,
			   "the module has ABI %u and this library needs %u; upgrade the %s",
			   version.abi, SHMGC_ABI_VERSION,
			   version.abi < SHMGC_ABI_VERSION ? "module" : "library");
}

int shmgc_module_version_sized(struct shmgc_ioc_version *result, size_t size)
{
	struct shmgc_ioc_version version = {};
	int fd = open_any_version(&version);

	if (fd < 0)
		return -1;
	shmgc__close_number(fd);
	shmgc__copy_out(result, size, &version, sizeof(version));
	return 0;
}

static int unlink_heap(struct shmgc_ioc_unlink *request)
{
	int result, device = shmgc__open_device();

	if (device < 0)
		return -1;
	result = shmgc__ioctl_number(device, SHMGC_IOC_UNLINK, request);
	shmgc__close_number(device);
	if (result && request->name[0])
		return shmgc__fail_errno(NULL, "unlink heap \"%s\"", request->name);
	return result ? shmgc__fail_errno(NULL, "unlink heap %llu", request->id) : 0;
}

int shmgc_unlink(const char *name)
{
	struct shmgc_ioc_unlink request = {};

	return shmgc__copy_name(request.name, name, "heap") ?: unlink_heap(&request);
}

int shmgc_unlink_id(uint64_t id)
{
	if (!id)
		return shmgc__fail(ENOENT, "no heap has the id 0");
	return unlink_heap(&(struct shmgc_ioc_unlink){ .id = id });
}

int shmgc_heap_next_sized(uint64_t *cursor, unsigned int flags, struct shmgc_heap_info *found,
			  size_t size)
{
	struct shmgc_heap_info info = { .id = *cursor, .flags = flags };
	int result, device;

	if (shmgc__need_flags(flags, SHMGC_LIST_ALL))
		return -1;
	device = shmgc__open_device();
	if (device < 0)
		return -1;
	result = shmgc__ioctl_number(device, SHMGC_IOC_HEAP_NEXT, &info);
	shmgc__close_number(device);
	if (result && errno == EPERM)
		return shmgc__fail(EPERM, "only the host's root may list every heap");
	if (result)
		return errno == ENOENT ? 0 : shmgc__fail_errno(NULL, "list heaps");
	*cursor = info.id;
	shmgc__copy_out(found, size, &info, sizeof(info));
	return 1;
}

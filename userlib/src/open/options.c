// SPDX-License-Identifier: MIT
/* A heap's options, as the caller gives them and as the module takes them. */
#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/sized.h"
#include "core/explain.h"
#include "core/heap.h"
#include "open/options.h"

#define BEYOND_THE_CEILING \
	"move it with 'shmgc save HEAP FILE', 'shmgc rm HEAP' and 'shmgc restore FILE --max-size SIZE'"

int shmgc__config_from(struct shmgc_config *config, __u64 *size_ceiling,
		       const struct shmgc_options *given)
{
	struct shmgc_options options;

	if (shmgc__copy_in(&options, sizeof(options), offsetofend(struct shmgc_options, gid), given,
			   "struct shmgc_options"))
		return -1;
	*size_ceiling = options.size_ceiling;
	*config = (struct shmgc_config){
		.max_size = options.max_size,
		.min_size = options.min_size,
		.stall_size = options.stall_size,
		.pause_goal_us = options.pause_goal_us,
		.patience_ms = options.patience_ms,
		.policy = options.policy,
		.mode = options.mode,
		.uid = options.uid,
		.gid = options.gid,
	};
	return 0;
}

int shmgc__raise_max_size(int fd, uint64_t max_size)
{
	/* Somebody else may raise it further between the two calls. */
	struct shmgc_ioc_set request = { .mask = SHMGC_SET_MAX_SIZE | SHMGC_SET_NO_SHRINK,
					 .config.max_size = max_size };
	struct shmgc_heap_info info;

	if (shmgc__ioctl_number(fd, SHMGC_IOC_INFO, &info))
		return shmgc__fail_errno(NULL, "open the heap");
	if (max_size <= info.config.max_size)
		return 0;
	if (max_size > info.size_ceiling)
		return shmgc__fail(
			ERANGE,
			"cannot raise the max_size of heap \"%s\" from %llu to %lu bytes: its ceiling is %llu; ask for less, or " BEYOND_THE_CEILING,
			info.name, info.config.max_size, max_size, info.size_ceiling);
	if (!shmgc__ioctl_number(fd, SHMGC_IOC_SET, &request))
		return 0;
	if (errno == EINVAL)
		errno = ENOTTY; /* the module does not know the flag */
	return shmgc__fail_errno(NULL, "raise the max_size of heap \"%s\" from %llu to %lu bytes",
				 info.name, info.config.max_size, max_size);
}

int shmgc_set_options(shmgc_heap *heap, unsigned int mask, const struct shmgc_options *options)
{
	struct shmgc_ioc_set request = { .mask = mask };
	struct shmgc_heap_info info;
	__u64 size_ceiling;

	if (!heap || !options)
		return shmgc__fail_null(heap ? "pointer to options" : "heap");
	if (shmgc__config_from(&request.config, &size_ceiling, options))
		return -1;
	if (!shmgc__ioctl(&heap->fd, SHMGC_IOC_SET, &request))
		return 0;
	if (errno == EINVAL)
		return shmgc__fail(EINVAL, "cannot set options: " SHMGC__OPTION_RULES);
	if (errno == ERANGE && !shmgc__ioctl(&heap->fd, SHMGC_IOC_INFO, &info))
		return shmgc__fail(
			ERANGE,
			"max_size must lie between what the heap uses and its ceiling of %llu bytes; to go beyond that, " BEYOND_THE_CEILING,
			info.size_ceiling);
	return shmgc__fail_errno(heap, "set options");
}

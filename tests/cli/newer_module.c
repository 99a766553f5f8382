// SPDX-License-Identifier: MIT
/* Preloaded into the command, this makes the module seem to have the next ABI. */
#include <shmgc.h>

int shmgc_module_version_sized(struct shmgc_ioc_version *version, size_t size)
{
	memset(version, 0, size);
	version->abi = SHMGC_ABI_VERSION + 1;
	return 0;
}

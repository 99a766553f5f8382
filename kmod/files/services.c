// SPDX-License-Identifier: GPL-2.0
#include "files/services.h"
#include "files/sysfs.h"
#include "services/channel.h"
#include "services/check.h"
#include "services/handle.h"
#include "services/hold.h"
#include "services/lock.h"
#include "services/pin.h"
#include "services/registry.h"
#include "services/root.h"
#include "services/thread.h"
#include "services/ticket.h"
#include "services/type.h"

/*
 * A service comes after those that it uses, so it is set up later and torn down sooner.
 * Sysfs and the registry make a heap visible, so they come last, when it is complete.
 */
static struct shmgc_service *const services[] = {
	&shmgc_type_service,	 &shmgc_root_service, &shmgc_thread_service, &shmgc_handle_service,
	&shmgc_hold_service,	 &shmgc_pin_service,  &shmgc_ticket_service, &shmgc_queue_service,
	&shmgc_channel_service,	 &shmgc_lock_service, &shmgc_check_service,  &shmgc_sysfs_service,
	&shmgc_registry_service,
};

void __init shmgc_services_init(void)
{
	shmgc_services_register(services, ARRAY_SIZE(services));
}

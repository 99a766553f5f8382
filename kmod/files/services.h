/* SPDX-License-Identifier: GPL-2.0 */
/* The table of all services. */
#ifndef _SHMGC_SERVICES_H
#define _SHMGC_SERVICES_H

void shmgc_services_init(void);

#endif /* _SHMGC_SERVICES_H */

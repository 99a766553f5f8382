/* SPDX-License-Identifier: GPL-2.0 */
/* Which host this is, for the statistics. */
#ifndef _SHMGC_IDENTITY_H
#define _SHMGC_IDENTITY_H

#define SHMGC_THIS_HOST SHMGC_HOST_MODULE

#endif /* _SHMGC_IDENTITY_H */

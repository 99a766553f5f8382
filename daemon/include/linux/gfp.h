/* SPDX-License-Identifier: GPL-2.0 */
/* Allocation flags mean nothing to malloc(). */
#ifndef HOST_LINUX_GFP_H
#define HOST_LINUX_GFP_H

#define GFP_KERNEL 0
#define GFP_KERNEL_ACCOUNT 0
#define __GFP_NOWARN 0
#define __GFP_RETRY_MAYFAIL 0

#endif /* HOST_LINUX_GFP_H */

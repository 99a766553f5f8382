/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_NOSPEC_H
#define HOST_LINUX_NOSPEC_H

#define array_index_nospec(index, size) ((void)(size), (index))

#endif /* HOST_LINUX_NOSPEC_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SIZES_H
#define HOST_LINUX_SIZES_H

#define SZ_1K (1 << 10)
#define SZ_2K (2 << 10)
#define SZ_4K (4 << 10)
#define SZ_8K (8 << 10)
#define SZ_16K (16 << 10)
#define SZ_32K (32 << 10)
#define SZ_64K (64 << 10)
#define SZ_128K (128 << 10)
#define SZ_256K (256 << 10)
#define SZ_512K (512 << 10)
#define SZ_1M (1 << 20)
#define SZ_2M (2 << 20)
#define SZ_4M (4 << 20)
#define SZ_8M (8 << 20)
#define SZ_16M (16 << 20)
#define SZ_32M (32 << 20)
#define SZ_64M (64 << 20)
#define SZ_128M (128 << 20)
#define SZ_256M (256 << 20)
#define SZ_512M (512 << 20)
#define SZ_1G (1 << 30)

#endif /* HOST_LINUX_SIZES_H */

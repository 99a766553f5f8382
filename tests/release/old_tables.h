/* SPDX-License-Identifier: MIT */
/* What old_tables.c stores. Each table has the integers from 0 up as its keys and their values. */
#ifndef OLD_TABLES_H
#define OLD_TABLES_H

#define OLD_KEYS 1000
#define OLD_CHARGE 88 /* of each entry of a cache */
#define OLD_BOUND (2 * OLD_KEYS * OLD_CHARGE)
#define OLD_TTL_NS 3600000000000
#define OLD_SMALL_TABLES 600 /* maps and caches in turn; number n has n % 5 keys */

#endif /* OLD_TABLES_H */

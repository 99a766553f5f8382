/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints need no second pass here. */

/* SPDX-License-Identifier: MIT */
/* What a process uses, and what the machine loses, from /proc. */
#ifndef COMMON_PROCESS_H
#define COMMON_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

int64_t resident_bytes(pid_t pid);
int64_t stolen_time(void);
int64_t count_entries(const char *folder);

#endif

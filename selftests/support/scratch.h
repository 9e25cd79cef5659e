/* SPDX-License-Identifier: GPL-2.0 */
/* A working directory of a test's own, and files in it. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include <stddef.h>

int scratch_enter(void);
int scratch_remove(void);
const char *scratch_folder(void);

/* Of a file in the repository, which is where the test was started. */
const char *source_path(const char *path);

const char *write_bytes(const char *path, const char *bytes, size_t size);
size_t read_bytes(const char *path, char *bytes, size_t room);

#define FILE_OF(path, literal) write_bytes(path, literal, sizeof(literal) - 1)

#endif

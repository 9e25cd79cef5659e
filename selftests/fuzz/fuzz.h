/* SPDX-License-Identifier: GPL-2.0 */
/* Each file here is a libFuzzer target. Beyond the sanitizers, it checks what must always hold. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif

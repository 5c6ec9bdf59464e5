/*
 * file_base.h - where a file is taken to be when it stands for every process that maps it.
 *
 * symbols/file_space.h places it there, and a probe in the kernel moves such addresses to its own.
 */
#ifndef DOWSE_BASE_FILE_BASE_H
#define DOWSE_BASE_FILE_BASE_H

#include <stdint.h>

#define SPACE_FILE_BASE UINT64_C(0x7e5a00000000)

#endif

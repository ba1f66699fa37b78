// Numbers from the kernel's files under /proc and /sys.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Reads what follows `key` on the first line that starts with it. False if there is no such line.
bool system_number(const char *path, const char *key, int base, uint64_t *number);

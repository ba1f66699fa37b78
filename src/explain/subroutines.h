// The functions that a kernel calls, where they are not inlined.
#pragma once

#include "explain/evidence.h"

// The compiler's own, such as pow or a 64-bit division, follow a kernel's code and have no lines,
// so they seem to belong to its last. This gives them the line that calls them most often.
void subroutines_place(struct evidence *evidence);

// Whether the instruction is in such a function, and not in the kernel's own body.
bool subroutines_hold(const struct evidence *evidence, const struct instruction *instruction);

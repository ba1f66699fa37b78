// The compiler's own subroutines, such as pow or a 64-bit division, follow a kernel's code and have
// no lines, so they seem to belong to its last.
#pragma once

#include "explain/evidence.h"

// Gives their instructions the line that calls them most often.
void subroutines_place(struct evidence *evidence);

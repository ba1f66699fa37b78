// The causes `bank-conflict` and `uncoalesced`, from the traffic of each line.
#pragma once

#include "explain/diagnosis.h"

// Adds one for each of the costliest lines to an stb_ds array.
void access_findings_add(const struct evidence *evidence, struct diagnosis **diagnoses);

// Memory instructions that the hardware serves in a way of their own. The host and the device both
// use this.
#pragma once

enum access_form {
    FORM_PLAIN,
    FORM_INCREMENT, // ATOMS.POPC.INC adds 1 for all of an address's lanes at once
    FORM_SWAP,      // ATOMS.CAS
    FORM_TRY_SWAP,  // ATOMS.CAST, of which shared atomics on floats are made: one lane a bank wins
    FORM_BYPASS,    // cp.async.cg writes sectors to shared memory as they come from L2
};

// The text of each kernel's instructions, where nvdisasm is installed. It takes a quarter of a
// second to start, so it runs in workers while the GPU is measured.
#pragma once

struct disassembly;
struct explanation;

// Takes an stb_ds array, which must stay where it is. Gives NULL if there is no nvdisasm.
struct disassembly *disassembly_start(struct explanation *explanations);
// Sets the `text` of each instruction that nvdisasm could read, and frees the rest. Takes NULL.
void disassembly_finish(struct disassembly *disassembly);

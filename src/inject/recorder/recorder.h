// The recorder's start and end, and its choice of what CUPTI records.
#pragma once

#include <stdbool.h>

// False if a recording is under way already. It lasts until recorder_stop().
bool recorder_claim(void);
// Attaches to CUPTI and PyTorch as the settings say, with the window closed. If it `is_late`, CUDA
// may be running already.
int recorder_start(bool is_late);
// The window opens or closes.
void recorder_switch(bool on);
// Leaves the process as it was found, as far as that can be done. The flusher must have ended, or
// never started.
void recorder_stop(void);

// What is the same on every GPU. The host and the device both use this.
#pragma once

enum {
    WARP_LANES = 32,
    SECTOR_BYTES = 32,
    LINE_BYTES = 128,
    SECTORS_A_LINE = LINE_BYTES / SECTOR_BYTES
};

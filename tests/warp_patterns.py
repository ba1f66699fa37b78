"""640 model-written patterns of one warp's addresses, and what CUPTI's SASS metrics counted for
each kind of access on an H100. A pattern has each lane's element, or -1 for an idle lane."""

import gzip
import json

from harness import DATA

_RECORDED = json.loads(gzip.decompress((DATA / "warp_patterns.json.gz").read_bytes()))
PATTERNS = _RECORDED["patterns"]
# By "SPACE ACTION BYTES", for each pattern: the wavefronts and their ideal, the global sectors and
# their ideal, the global lines, and the local sectors.
COUNTS = _RECORDED["counts"]

# 154 pairs of such patterns, for the sources and targets of copies: tiles that are plain, padded or
# swizzled, and some at random. Their counts are the first four of the above.
COPIES = _RECORDED["copies"]
COPY_COUNTS = _RECORDED["copy_counts"]

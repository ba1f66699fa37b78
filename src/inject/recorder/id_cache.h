// Maps keys to small numbers in fixed memory, with no lock. It may forget an entry to make room.
// A slot is one word: the key's high bits, and the number. So two keys can be taken for one, but
// only if 40 bits of their hashes agree.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { ID_BITS = 24, MAX_ID = (1 << ID_BITS) - 1, ID_CACHE_SETS = 1 << 16, ID_CACHE_WAYS = 8 };

// Starts as all zeros. Only the pages that are used take memory.
struct id_cache {
    _Atomic uint64_t slots[ID_CACHE_SETS][ID_CACHE_WAYS];
};

// Folds a word into a hash. A key has to be the result of this.
static inline uint64_t hash_add(uint64_t hash, uint64_t word) {
    unsigned __int128 product =
        (unsigned __int128)(hash ^ word ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// 0 if the key is not there.
static inline uint32_t id_cache_get(struct id_cache *cache, uint64_t key) {
    _Atomic uint64_t *set = cache->slots[key % ID_CACHE_SETS];
    for (int way = 0; way < ID_CACHE_WAYS; way++) {
        uint64_t slot = atomic_load_explicit(&set[way], memory_order_acquire);
        if (!((slot ^ key) >> ID_BITS))
            return slot & MAX_ID;
    }
    return 0;
}

// An id of 0, or one above MAX_ID, is not kept.
static inline void id_cache_put(struct id_cache *cache, uint64_t key, uint32_t id) {
    _Atomic uint64_t *set = cache->slots[key % ID_CACHE_SETS];
    int way = 0;
    while (way < ID_CACHE_WAYS && set[way] && (set[way] ^ key) >> ID_BITS)
        way++;
    if (way == ID_CACHE_WAYS)
        way = (int)(key / ID_CACHE_SETS % ID_CACHE_WAYS);
    if (id && id <= MAX_ID)
        set[way] = (key & ~(uint64_t)MAX_ID) | id;
}

// Pages that were never used stay untouched.
static inline void id_cache_clear(struct id_cache *cache) {
    for (int set = 0; set < ID_CACHE_SETS; set++)
        for (int way = 0; way < ID_CACHE_WAYS && cache->slots[set][way]; way++)
            cache->slots[set][way] = 0;
}

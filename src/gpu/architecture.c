#include "gpu/architecture.h"

#include "base/util.h"

// In rising order.
// clang-format off
static const struct architecture architectures[] = {
    // sm  threads  shared  reserved  fp16  fp32  fp64  on chip  event step
    {  50,    2048,     64,        0,    0,    0,    0,     128,       1024}, // Maxwell
    {  52,    2048,     96,        0,    0,    0,    0,     128,       1024},
    {  60,    2048,     64,        0,    0,    0,    0,     128,       1024}, // Pascal
    {  61,    2048,     96,        0,    0,    0,    0,     128,       1024},
    {  70,    2048,     96,        0,  128,   64,   32,     128,       1024}, // Volta
    {  72,    2048,     96,        0,    0,    0,    0,     128,       1024},
    {  75,    1024,     64,        0,  128,   64,    2,     128,       1024}, // Turing
    {  80,    2048,    164,     1024,  256,   64,   32,     128,       1024}, // Ampere
    {  86,    1536,    100,     1024,  128,  128,    2,     128,       1024},
    {  87,    1536,    164,     1024,  128,  128,    2,     128,       1024},
    {  88,    1536,    100,     1024,    0,    0,    0,     128,       1024},
    {  89,    1536,    100,     1024,  128,  128,    2,     128,       1024}, // Ada
    {  90,    2048,    228,     1024,  256,  128,   64,     128,        192}, // Hopper
    { 100,    2048,    228,     1024,  256,  128,   64,     128,        192}, // Blackwell
    { 101,    1536,    228,     1024,  128,  128,    2,     128,        192},
    { 103,    2048,    228,     1024,  256,  128,    2,     128,        192},
    { 110,    1536,    228,     1024,  128,  128,    2,     128,        192},
    { 120,    1536,    100,     1024,  128,  128,    2,     128,        192},
    { 121,    1536,    100,     1024,  128,  128,    2,     128,        192},
};
// clang-format on

const struct architecture *architecture_nearest(int number) {
    size_t row = COUNT_OF(architectures) - 1;
    while (row > 0 && architectures[row].number > number)
        row--;
    return &architectures[row];
}

const struct architecture *architecture_find(int number) {
    const struct architecture *nearest = architecture_nearest(number);
    return nearest->number == number ? nearest : NULL;
}

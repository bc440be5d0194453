// Every CUDA release and compute capability that cubinet knows. To add one, add its row here.
//
// Read them through known_releases() and known_generations(), so that a test can link shorter
// tables and meet a real toolkit that is newer than they are.
#pragma once

#include "core/driver.h"
#include "core/gpu.h"

namespace cubinet::tables {

// From the toolkit release notes and the PTX ISA's release history. Branches 615 and 620 are from
// nvidia-smi's banner.
// clang-format off
inline constexpr CudaRelease releases[] = {
    // branch, CUDA, PTX
    {346, {7, 0},  {4, 2}},
    {352, {7, 5},  {4, 3}},
    {367, {8, 0},  {5, 0}},
    {384, {9, 0},  {6, 0}},
    {390, {9, 1},  {6, 1}},
    {396, {9, 2},  {6, 2}},
    {410, {10, 0}, {6, 3}},
    {418, {10, 1}, {6, 4}},
    {440, {10, 2}, {6, 5}},
    {450, {11, 0}, {7, 0}},
    {455, {11, 1}, {7, 1}},
    {460, {11, 2}, {7, 2}},
    {465, {11, 3}, {7, 3}},
    {470, {11, 4}, {7, 4}},
    {495, {11, 5}, {7, 5}},
    {510, {11, 6}, {7, 6}},
    {515, {11, 7}, {7, 7}},
    {520, {11, 8}, {7, 8}},
    {525, {12, 0}, {8, 0}},
    {530, {12, 1}, {8, 1}},
    {535, {12, 2}, {8, 2}},
    {545, {12, 3}, {8, 3}},
    {550, {12, 4}, {8, 4}},
    {555, {12, 5}, {8, 5}},
    {560, {12, 6}, {8, 5}},
    {565, {12, 7}, {8, 6}, CudaRelease::driver_only},
    {570, {12, 8}, {8, 7}},
    {575, {12, 9}, {8, 8}},
    {580, {13, 0}, {9, 0}},
    {590, {13, 1}, {9, 1}},
    {595, {13, 2}, {9, 2}},
    {610, {13, 3}, {9, 3}},
    {615, {13, 4}, {9, 4}},
    {620, {13, 5}, {9, 5}},
};

// Where a first driver is uncertain (10.3, 11.0, 12.1) the table has the earliest
// possible one, so that it never refuses a pool that exists.
inline constexpr Generation generations[] = {
    //                 driver:              toolkit:
    // sm name         first    last  KiB  tegra  first    last
    {35,  "Kepler",    {7, 0},  470,  48,  false, {7, 0},  {11, 8}},
    {37,  "Kepler",    {7, 0},  470,  48,  false, {7, 0},  {11, 8}},
    {50,  "Maxwell",   {7, 0},  580,  48,  false, {7, 0},  {12, 9}},
    {52,  "Maxwell",   {7, 0},  580,  48,  false, {7, 0},  {12, 9}},
    {53,  "Maxwell",   {7, 0},  580,  48,  true,  {7, 0},  {12, 9}},
    {60,  "Pascal",    {8, 0},  580,  48,  false, {8, 0},  {12, 9}},
    {61,  "Pascal",    {8, 0},  580,  48,  false, {8, 0},  {12, 9}},
    {62,  "Pascal",    {8, 0},  580,  48,  true,  {8, 0},  {12, 9}},
    {70,  "Volta",     {9, 0},  580,  96,  false, {9, 0},  {12, 9}},
    {72,  "Volta",     {10, 0}, 580,  96,  true,  {10, 0}, {12, 9}},
    {75,  "Turing",    {10, 0}, 0,    64,  false, {10, 0}},
    {80,  "Ampere",    {11, 0}, 0,    163, false, {11, 0}},
    {86,  "Ampere",    {11, 1}, 0,    99,  false, {11, 1}},
    {87,  "Ampere",    {11, 4}, 0,    163, true,  {11, 4}},
    {88,  "Ampere",    {13, 0}, 0,    99,  true,  {13, 0}},  // no known product; as Orin to nvlink
    {89,  "Ada",       {11, 8}, 0,    99,  false, {11, 8}},
    {90,  "Hopper",    {11, 8}, 0,    227, false, {11, 8}},
    {100, "Blackwell", {12, 8}, 0,    227, false, {12, 8}},
    {101, "Blackwell", {12, 8}, 0,    227, true,  {12, 8}, {12, 9}},
    {103, "Blackwell", {12, 8}, 0,    227, false, {12, 9}},
    {107, "Rubin",     {13, 4}, 0,    227, false, {13, 4}},
    {110, "Blackwell", {12, 8}, 0,    227, true,  {13, 0}},
    {120, "Blackwell", {12, 8}, 0,    99,  false, {12, 8}},
    {121, "Blackwell", {12, 8}, 0,    99,  false, {12, 9}},
};
// clang-format on

}  // namespace cubinet::tables

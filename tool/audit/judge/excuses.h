// Decides when a file that does not run on a pool counts against nothing.
//
// That another file runs is never enough. There must be a reason that a report can state: the
// package has another build of the same thing, or programs are known to do without it.
#pragma once

#include <vector>

#include "audit/judge/policy.h"
#include "audit/judge/verdict.h"

namespace cubinet::audit {

// Sets `excuse`, once each file has its own verdict.
void find_excuses(const Inventory& inventory, const fleet::Pool& pool, const CheckPolicy& policy,
                  std::vector<FileVerdict>& files);

// The path without its words for a GPU or a version of CUDA, by which alternatives differ:
// `sm90/ops_cuda128.so` and `sm100/ops_cuda130.so` both give `ops.so`.
std::string without_variant_words(std::string_view path);

}  // namespace cubinet::audit

// Writes some of a source's tokens, each at its own file, line and column.
#pragma once

#include <map>

#include "compile/slice/tokens.h"

namespace cubinet::compile {

// Each insertion comes before the token of its number, kept or not, or else at the end.
std::string write_slice(const TokenizedSource& source, const std::vector<bool>& kept,
                        const std::map<uint32_t, std::string>& insertions);

}  // namespace cubinet::compile

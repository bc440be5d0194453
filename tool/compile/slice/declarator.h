// Reads one declaration at namespace scope: where it ends, and what it may declare.
//
// Too many names only keep more. Too few could drop an overload unnoticed, so a
// declaration that is not plainly understood gets no names, and is always kept.
#pragma once

#include "compile/slice/brackets.h"
#include "compile/slice/outline.h"

namespace cubinet::compile {

Declaration read_declaration(const TokenizedSource& source, const Brackets& brackets,
                             uint32_t begin);

}  // namespace cubinet::compile

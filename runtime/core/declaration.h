// Reads the note that `cubinet_target` puts in each CUDA object: what the object was planned
// for, and where its fatbin is. docs/bundle-format.md specifies the bytes.
//
// The note is in the object itself, so it reaches a program exactly when the code does,
// whatever kind of library lies between them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/manifest.h"

namespace cubinet {

// The section and owner are those of a bundle's note, and so is the descriptor's first
// field: the fatbin's address less the descriptor's.
namespace declaration_format {

inline constexpr uint32_t note_type = 2;
inline constexpr uint32_t version = 1;

// Offsets in the descriptor.
inline constexpr size_t version_at = 8;  // u32
inline constexpr size_t flags_at = 12;   // u32
inline constexpr size_t manifest_at = 16;

inline constexpr uint32_t relocatable = 1;  // the fatbin is input to a device link
inline constexpr uint32_t own_link = 2;     // any such link is the target's own, and so was planned

}  // namespace declaration_format

struct DeclarationNote {
  uint32_t flags = 0;
  // Named for the target. A module has one variant; one without images was not built.
  Manifest manifest;

  // The module that the fatbin holds; null in an object that only carries the note.
  const Module* compiled() const;
};

// Empty if the note is damaged, or of a later version.
std::optional<DeclarationNote> read_declaration(std::string_view descriptor);

}  // namespace cubinet

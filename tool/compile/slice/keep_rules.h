// What a slice does with a declaration, as far as that depends on the declaration alone.
#pragma once

#include "compile/slice/needed_classes.h"

namespace cubinet::compile {

enum class Breadth {
  narrow,  // what device code reaches
  wide,    // also all the project's own code, and the host templates that it reaches
};

class KeepRules {
 public:
  KeepRules(const Outline& outline, Breadth breadth)
      : outline_(outline), is_wide_(breadth == Breadth::wide), needed_classes_(outline) {}

  // It is compiled or applied without being named.
  bool is_root(const Declaration& it) const;
  // It reaches no output, but may have an error or a warning that is one target's alone.
  bool stays_for_its_messages(const Declaration& it) const;
  // It decides neither its class's layout nor lookups in it.
  bool is_optional_member(const Declaration& it) const;
  bool needs_body(const Declaration& it) const;
  // It is kept only once kept code mentions all of these.
  std::vector<Symbol> classes_for(const Declaration& it) const;
  bool is_useless(const Declaration& it, const std::vector<Symbol>& classes) const;

 private:
  bool needs_nothing(const Declaration& it) const;
  bool has_device_member(const Declaration& it) const;

  const Outline& outline_;
  const bool is_wide_;
  const NeededClasses needed_classes_;
};

}  // namespace cubinet::compile

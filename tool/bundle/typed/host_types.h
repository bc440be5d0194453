// Decides how a typed header spells each type of a kernel's, and writes what that needs.
//
// The header includes none of the user's files, which may need nvcc and whose paths differ
// between checkouts. A type from a header is only declared, so that the caller passes its
// own; a type from the source itself, which no caller could name, is copied. Either way
// its layout is asserted against the device's.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "bundle/typed/cpp_text.h"
#include "bundle/typed/matched_kernels.h"

namespace cubinet::bundle {

struct HostParameter {
  std::string type;  // empty if any type with the right layout will do
  // For a type that may still be incomplete: a function template that asserts its layout.
  std::string check;
  std::string copy;  // if `type` is empty: one that will do, if there is one
  bool by_reference = false;
  std::string wider;  // a type that takes more than `type` does, for a second overload
};

class HostTypes {
 public:
  struct Origin {
    const std::string& module;
    const facts::View& view;
  };

  HostTypes(std::string bundle, const std::vector<ScannedModule>& modules);

  // Whether the header or the user's code has a namespace of this name.
  bool is_namespace(const std::string& qualified) const { return namespaces_.contains(qualified); }

  // Nothing if the header has no way to name it. It may be incomplete.
  std::optional<std::string> name(const facts::Type& type, const Origin& origin);
  HostParameter parameter(const facts::Type& type, const Origin& origin);

  // Declarations, checks and copies for all that was asked.
  std::string finish();

 private:
  struct Copy {
    Scope scope;
    std::string identifier;
    std::optional<bool> is_complete;
  };
  struct Pending {
    const facts::Type& type;
    Origin origin;
  };

  void reserve(const Scope& scope, const std::string& identifier);
  std::string unique(const Scope& scope, const std::string& wanted, const std::string& module);
  std::optional<std::string> declare(const facts::Definition& definition, const Origin& origin);
  Copy& copy_of(const facts::Type& type, const Origin& origin);
  std::optional<std::string> complete_copy(const facts::Type& type, const Origin& origin);
  std::optional<std::string> members_of(const facts::Type& type, const Origin& origin);
  std::optional<std::string> member(const facts::Type& type, const std::string& declarator,
                                    const Origin& origin);
  std::string check_of(const facts::Type& type, const Origin& origin);

  std::string bundle_;
  std::set<std::string> namespaces_;
  std::set<std::string> taken_;
  std::set<std::pair<std::string, std::string>> varying_;  // module and type
  std::set<std::string> declared_;
  std::map<std::string, Copy> copies_;  // by layout, as are the checks
  std::map<std::string, std::string> checks_;
  std::vector<Pending> pending_;
  ScopedText declarations_;
  ScopedText check_text_;
  ScopedText definitions_;
};

}  // namespace cubinet::bundle

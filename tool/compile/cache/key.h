// A cache key that keeps the label of each thing in it, so that a miss can be explained.
#pragma once

#include "compile/cache/store.h"
#include "util/text.h"

namespace cubinet::compile {

class Key {
 public:
  // Keys of different kinds, or of different releases, are never equal.
  explicit Key(std::string_view kind);

  // A label is a noun phrase, such as "the working folder".
  Key& add(std::string_view label, const Digest& value);
  Key& add(std::string_view label, std::string_view value) { return add(label, digest_of(value)); }
  // An option, with its value if that is a word of its own.
  Key& add_flag(const std::vector<std::string>& words) {
    return add("flag `" + join(words, " ") + '`', Hasher().add(words).finish());
  }
  // From `NAME=value`.
  Key& add_variable(const std::string& entry) {
    return add("variable `" + entry.substr(0, entry.find('=')) + '`', entry);
  }

  Digest digest() const { return digest_of(fields_); }

  // For a key that has missed. Says how it differs from the nearest of the last few that were
  // noted for `subject`, as in "flag `-O3` is new", and notes it in its turn.
  std::string note_miss(std::string_view subject, Store& store) const;

 private:
  std::string fields_;  // a record of labels and digests
};

}  // namespace cubinet::compile

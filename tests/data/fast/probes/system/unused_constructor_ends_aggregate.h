#pragma once

namespace lib {
struct Stream;
struct Record {
  int v;
  Record(Stream&);
};
}  // namespace lib

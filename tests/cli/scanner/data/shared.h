#pragma once

namespace geo {
struct Shape {
#ifdef SWAPPED_ON_THE_HOST
  int columns, rows;
#else
  int rows, columns;
#endif
};
template <typename T, int n>
struct Vector {
  T at[n];
};
enum class Order : char { by_row, by_column };
}  // namespace geo

typedef struct {
  short low;
  double high;
} Range;
enum Mode { slow, quick };

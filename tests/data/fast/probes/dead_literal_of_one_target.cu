// Dead code of one target numbers the literals of live code.
#include <dead_literal_of_one_target.h>

__global__ void probe(const char** out) {
  out[0] = live();
  out[1] = "own";
}

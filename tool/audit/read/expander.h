// Expands images, in memory that does not grow with the number of threads.
//
// Fresh memory costs more than the expansion itself, so each thread keeps a buffer for ordinary
// images. A few, such as NCCL's, run to more than a hundred megabytes. Those get memory of their
// own, and wait while other threads hold too much of it.
#pragma once

#include <string>

#include "audit/read/stream.h"
#include "formats/fatbin.h"

namespace cubinet::audit {

// A thread may use only one of these at a time.
class Expander : NonCopyable {
 public:
  explicit Expander(ExpansionBudget& budget) : budget_(budget) {}
  ~Expander() { release(); }

  // It lasts until the next call. Throws FormatError and LimitExceeded.
  formats::Bytes image_of(const formats::FatbinEntry& entry);

 private:
  std::string& buffer_for(uint64_t size);
  void release();

  ExpansionBudget& budget_;
  std::string large_;
  uint64_t reserved_ = 0;
  formats::Bytes payload_;
  const char* expanded_from_ = nullptr;  // if other images share the payload
};

}  // namespace cubinet::audit

// Opens compressed files and archives, through libarchive.
//
// Nothing is written under a member's name and no other program is started. An
// archive that ends within a member or fails a checksum throws FormatError. Tar archives that
// follow one another are read as one; other data beside an archive throws UnknownFormat.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "audit/read/sniff.h"
#include "audit/read/stream.h"

namespace cubinet::audit {

// For Format::gzip and Format::compressed. The source must outlive the result.
std::unique_ptr<ByteStream> decompress(ByteStream& source, Format format, ExpansionBudget& budget);

struct Member {
  std::string name;                // without a leading `./` or `/`
  std::string hard_link;           // the member that this is another name for, if any
  std::string symbolic_link;       // where it leads, if it is one
  ByteStream* contents = nullptr;  // null for a link or a device
};

// Folders are left out.
using MemberVisitor = std::function<void(const Member&)>;
// Returns false if a tar archive stops between two members, without its end mark.
bool for_each_sequential_member(ByteStream& archive, ExpansionBudget& budget,
                                const MemberVisitor& visit);
void for_each_indexed_member(Contents archive, ExpansionBudget& budget, const MemberVisitor& visit);

}  // namespace cubinet::audit

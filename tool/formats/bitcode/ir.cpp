#include "formats/bitcode/ir.h"

#include <algorithm>
#include <climits>
#include <ranges>
#include <set>
#include <utility>

#include "formats/bitcode/layouts.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

constexpr IrId unread = UINT32_MAX;
constexpr int deepest_constant = 200;

template <typename List>
auto& entry_of(List& list, uint64_t index) {
  if (index >= list.size()) throw FormatError("the bitcode refers to something that it lacks");
  return list[index];
}

// A node that is being put together.
struct Draft {
  Hasher fields;
  std::vector<IrId> edges;
  std::vector<IrValue> operands;  // of the last record

  void link(IrId node) {
    fields.add(1);
    edges.push_back(node);
  }
  IrNode finish() const { return {fields.finish(), edges}; }
};

class IrReader {
 public:
  explicit IrReader(const IrSpelling& spelling) : spelling_(spelling) {}

  IrModule read(std::string_view bytes) {
    const std::vector<BitBlock> blocks =
        read_bitstream(bytes, [&](const BitBlock& block, const BitBlock& parent) {
          if (block.id != bitcode::function || parent.id != bitcode::module) return false;
          if (!has_module_) read_module(parent);
          read_function(block);
          return true;
        });
    if (std::ranges::count(blocks, bitcode::module, &BitBlock::id) != 1)
      throw UnknownFormat("several modules");
    Bytes names;
    for (const BitBlock& block : blocks) {
      if (block.id == bitcode::identification)
        read_producer(block);
      else if (block.id == bitcode::module)
        end_module(block);
      else if (block.id == bitcode::strings)
        names = entry_of(block.records, 0).blob;
      else if (block.id != bitcode::symbols)
        throw UnknownFormat(fmt::format("block {}", block.id));
    }
    finish_globals(names);
    module_.settings = add_node(settings_.finish());
    return std::move(module_);
  }

 private:
  // A global, a constant, or else a function's argument or instruction.
  struct Value {
    IrId node = unread;
    const BitRecord* record = nullptr;  // of a global or a constant
    uint64_t type = 0;                  // of a constant
  };
  struct Metadata {
    IrId node = 0;
    const BitRecord* record = nullptr;
    std::string_view text;  // of a string
  };
  struct Type {
    IrId node = 0;
    const BitRecord* record = nullptr;
  };

  IrId add_node(IrNode node = {}) {
    module_.nodes.push_back(std::move(node));
    return static_cast<IrId>(module_.nodes.size() - 1);
  }

  static void add_plain_records(const BitBlock& block, Draft& draft) {
    for (const BitRecord& record : block.records) {
      draft.fields.add(record.code).add(record.fields.size());
      for (const uint64_t field : record.fields) draft.fields.add(field);
    }
  }

  // Fields

  void add_fields(const BitRecord& record, std::string_view layout, Draft& draft) {
    draft.operands.clear();
    draft.fields.add(record.code).add(record.fields.size());
    const size_t repeat = layout.find('*');
    for (size_t at = 0, letter = 0; at < record.fields.size(); ++letter) {
      if (letter == layout.size() && repeat == std::string_view::npos)
        throw UnknownFormat(fmt::format("more fields in record {}", record.code));
      if (letter == layout.size() || letter == repeat) letter = repeat + 1;
      const uint64_t field = record.fields[at++];
      add_field(layout[letter], field, draft);
      if (layout[letter] == 'V' && is_defined_later(field)) add_field('t', record[at++], draft);
    }
  }

  // Distances are written in 32 bits, so a value that comes later is a great way back.
  bool is_defined_later(uint64_t distance) const {
    return distance == 0 || distance > values_.size();
  }

  void add_field(char letter, uint64_t field, Draft& draft) {
    const auto here = static_cast<uint32_t>(values_.size());
    const auto half = static_cast<uint32_t>(field >> 1);
    if (field == 0 && contains("impz", {&letter, 1})) letter = 'n';
    switch (letter) {
        // clang-format off
      case 'x': break;
      case 'n': draft.fields.add(0).add(field); break;
      case 't': draft.link(entry_of(types_, field).node); break;
      case 'p': draft.link(entry_of(attributes_, field - 1)); break;
      case 'm': draft.link(entry_of(metadata_, field - 1).node); break;
      case 'M': draft.link(entry_of(metadata_, field).node); break;
      case 'k': draft.fields.add(kinds_[field]); break;
      case 'a': add_value(field, draft); break;
      case 'i': add_value(field - 1, draft); break;
      case 'v':
      case 'V': add_value(here - static_cast<uint32_t>(field), draft); break;
      case 's': add_value((field & 1) != 0 ? here + half : here - half, draft); break;
      default: throw UnknownFormat("a field that is not known to be used");
        // clang-format on
    }
  }

  bool is_local(uint64_t value) const {
    return value >= values_.size() || values_[value].record == nullptr;
  }

  // A function's own values are numbered without the constants among them.
  IrValue identify(uint64_t value) {
    using enum IrValue::Kind;
    if (!is_local(value))
      return {node, values_[value].node == unread ? read_constant(value) : values_[value].node};
    if (value < first_instruction_) return {argument, value - first_argument_};
    return {instruction, value - first_instruction_};
  }

  void add_value(uint64_t number, Draft& draft) {
    const IrValue value = draft.operands.emplace_back(identify(number));
    if (value.kind == IrValue::Kind::node)
      draft.link(static_cast<IrId>(value.number));
    else
      draft.fields.add(static_cast<uint64_t>(value.kind)).add(value.number);
  }

  // Tables

  void read_types(const BitBlock& block) {
    for (const BitRecord& record : block.records)
      if (record.code != bitcode::type_count && record.code != bitcode::struct_name)
        types_.push_back({add_node(), &record});
    std::string name;
    auto type = types_.begin();
    for (const BitRecord& record : block.records) {
      // LLVM tells structs of one name apart by a count through the module.
      if (record.code == bitcode::struct_name) name = spelling_.name(record.text());
      name.resize(name.find_last_not_of(".0123456789") + 1);
      if (type == types_.end() || type->record != &record) continue;
      Draft draft;
      draft.fields.add(std::exchange(name, ""));
      add_fields(record, type_layout(record), draft);
      module_.nodes[type++->node] = draft.finish();
    }
  }

  // A group is its own number, a parameter's, and then attributes, each after its kind.
  void add_attribute_group(const BitRecord& group, Draft& draft, std::set<uint64_t>& flags) {
    constexpr std::string_view layouts[] = {"n", "nn", "", "\"", "\"\"", "n", "nt", "nnnn"};
    draft.fields.add(group[1]).add(group.fields.size());
    for (size_t at = 2; at < group.fields.size();) {
      const uint64_t kind = group[at++];
      const bool is_wide_range = kind == 7 && group[at + 1] > 64;
      if (kind >= std::size(layouts) || layouts[kind].empty() || is_wide_range)
        throw UnknownFormat("a kind of attribute");
      if (kind == 0) flags.insert(group[at]);
      draft.fields.add(kind);
      for (const char letter : layouts[kind]) {
        while (letter == '"' && group[at] != 0) draft.fields.add(group[at++]);
        add_field(letter == '"' ? 'n' : letter, group[at++], draft);
      }
    }
  }

  void read_attributes(const BitBlock& lists, const BitBlock& groups) {
    std::map<uint64_t, const BitRecord*> by_number;
    for (const BitRecord& group : groups.records) by_number[group[0]] = &group;
    for (const BitRecord& list : lists.records) {
      Draft draft;
      std::set<uint64_t>& flags = flags_.emplace_back();
      for (const uint64_t number : list.fields) {
        if (!by_number.contains(number)) throw FormatError("a group of attributes is missing");
        add_attribute_group(*by_number[number], draft, flags);
      }
      attributes_.push_back(add_node(draft.finish()));
    }
  }

  void declare_constants(const BitBlock& block) {
    uint64_t type = UINT64_MAX;
    for (const BitRecord& record : block.records) {
      if (record.code == bitcode::set_type)
        type = record[0];
      else
        values_.push_back({unread, &record, type});
    }
  }

  // Each function lists the constants that it uses, so equal ones are made one node.
  IrId read_constant(uint64_t index) {
    if (++depth_ > deepest_constant) throw UnknownFormat("a deep constant");
    const BitRecord& record = *values_[index].record;
    const std::string_view layout = constant_layout(record);
    if (record.code != bitcode::string && record.code != bitcode::c_string &&
        layout.ends_with("*n") && contains(record.text(), "${:uid}"))
      module_.numbers_its_assembly = true;
    Draft draft;
    add_field('t', values_[index].type, draft);
    add_fields(record, layout, draft);
    IrNode node = draft.finish();
    for (const IrId edge : node.edges) draft.fields.add(edge);
    const auto [known, is_new] = constants_.try_emplace(draft.fields.finish());
    if (is_new) known->second = add_node(std::move(node));
    --depth_;
    return values_[index].node = known->second;
  }

  // Metadata

  static bool is_position(const BitRecord& record) {
    return record.code != bitcode::metadata_value && record.code != bitcode::node &&
           record.code != bitcode::distinct_node;
  }

  void read_metadata(const BitBlock& block) {
    using namespace bitcode;
    const size_t first = metadata_.size();
    for (const BitRecord& record : block.records) {
      if (record.code == metadata_strings) {
        for (const std::string_view text : read_string_list(record))
          metadata_.push_back({add_node({digest_of(spelling_.name(text))}), nullptr, text});
      } else if (record.code != metadata_name && record.code != named_node &&
                 record.code != index && record.code != index_offset) {
        metadata_layout(record);
        metadata_.push_back(
            {is_position(record) && !spelling_.path ? hidden_ : add_node(), &record});
      }
    }
    for (const Metadata& each : metadata_ | std::views::drop(first)) {
      if (!each.record || each.node == hidden_) continue;
      Draft draft;
      add_fields(*each.record, metadata_layout(*each.record), draft);
      if (each.record->code == file) draft.fields.add(spelling_.path(path_of(*each.record)));
      module_.nodes[each.node] = draft.finish();
    }
  }

  std::string path_of(const BitRecord& file) const {
    return std::filesystem::path(text_of(file[2])) / text_of(file[1]);
  }

  std::string_view text_of(uint64_t metadata_or_none) const {
    return metadata_or_none == 0 ? "" : entry_of(metadata_, metadata_or_none - 1).text;
  }

  void read_named_metadata(const BitBlock& block) {
    std::string name;
    for (const BitRecord& record : block.records) {
      if (record.code == bitcode::metadata_name) name = record.text();
      if (record.code != bitcode::named_node) continue;
      if (name == "nvvm.annotations") {
        for (const uint64_t annotation : record.fields) annotate(entry_of(metadata_, annotation));
      } else {
        settings_.fields.add(name);
        add_fields(record, "*M", settings_);
      }
    }
  }

  // `!{@k, "kernel", 1, "maxntidx", 128}` belongs to `k` alone.
  void annotate(const Metadata& annotation) {
    const BitRecord* list = annotation.record;
    const BitRecord* subject = list && !is_position(*list) && (*list)[0] != 0
                                   ? entry_of(metadata_, (*list)[0] - 1).record
                                   : nullptr;
    if (!subject || subject->code != bitcode::metadata_value ||
        (*subject)[1] >= module_.globals.size()) {
      settings_.link(annotation.node);
      return;
    }
    IrGlobal& global = module_.globals[(*subject)[1]];
    globals_[(*subject)[1]].link(annotation.node);
    global.is_root = global.is_root || !global.is_function;
    for (size_t i = 1; i < list->fields.size(); i += 2)
      global.is_kernel = global.is_kernel || text_of(list->fields[i]) == "kernel";
  }

  // The module

  void read_producer(const BitBlock& block) {
    add_plain_records(block, settings_);
    const std::string producer = entry_of(block.records, 0).text();
    module_.llvm_version = number_at_start(text_after(producer, "LLVM")).value_or(INT_MAX);
  }

  static const BitBlock& block_in(const BitBlock& parent, unsigned id) {
    static const BitBlock none;
    if (std::ranges::count(parent.blocks, id, &BitBlock::id) > 1)
      throw UnknownFormat(fmt::format("block {} twice", id));
    const auto found = std::ranges::find(parent.blocks, id, &BitBlock::id);
    return found == parent.blocks.end() ? none : *found;
  }

  static void allow_blocks(const BitBlock& parent, std::initializer_list<unsigned> known) {
    for (const BitBlock& block : parent.blocks)
      if (std::ranges::count(known, block.id) == 0 || !block.blocks.empty())
        throw UnknownFormat(fmt::format("block {}", block.id));
  }

  // All that comes before the functions' bodies.
  void read_module(const BitBlock& block) {
    using namespace bitcode;
    head_ = block;
    has_module_ = true;
    allow_blocks(head_, {attribute_lists, attribute_groups, constants, value_names, metadata, types,
                         use_lists, bundle_tags, metadata_kinds, sync_scopes});
    for (const BitRecord& record : head_.records) {
      if (record.code == version && record[0] != 2) throw UnknownFormat("the bitcode's version");
      if (record.code == variable_record || record.code == function_record)
        values_.push_back({add_node(), &record});
      else if (module_layout(record) != "*x")
        add_fields(record, module_layout(record), settings_);
    }
    module_.globals.resize(values_.size());
    globals_.resize(values_.size());
    hidden_ = add_node();

    read_types(block_in(head_, types));
    read_attributes(block_in(head_, attribute_lists), block_in(head_, attribute_groups));
    declare_constants(block_in(head_, constants));
    for (const BitRecord& kind : block_in(head_, metadata_kinds).records)
      kinds_[kind[0]] = kind.text(1);
    add_plain_records(block_in(head_, sync_scopes), settings_);
    add_plain_records(block_in(head_, bundle_tags), settings_);
    for (size_t i = 0; i < globals_.size(); ++i) read_global(i);
    read_metadata(block_in(head_, metadata));
    read_named_metadata(block_in(head_, metadata));
    read_use_lists(block_in(head_, use_lists), settings_);
  }

  void read_global(size_t index) {
    constexpr uint64_t internal_linkage = 3;
    constexpr uint64_t private_linkage = 9;
    constexpr uint64_t kernel_convention = 71;
    constexpr uint64_t always_inline = 2;
    constexpr uint64_t no_inline = 14;
    constexpr uint64_t no_return = 17;
    const BitRecord& record = *values_[index].record;
    add_fields(record, module_layout(record), globals_[index]);
    IrGlobal& global = module_.globals[index];
    global.is_function = record.code == bitcode::function_record;
    global.is_defined = global.is_function == (record[4] == 0);
    global.is_root =
        global.is_defined && record[5] != internal_linkage && record[5] != private_linkage;
    if (global.is_function) {
      global.is_kernel = record[3] == kernel_convention;
      const auto has = [&](uint64_t flag) {
        return record[6] != 0 && flags_[record[6] - 1].contains(flag);
      };
      global.is_always_inlined = has(always_inline);
      global.is_never_inlined = has(no_inline);
      global.never_returns = has(no_return);
      if (global.is_defined) bodies_.push_back(index);
      return;
    }
    global.alignment = record[6] == 0 || record[6] > 32 ? 0 : uint64_t{1} << (record[6] - 1);
    if (global.is_defined && (record[3] & 1) != 0) {
      const BitRecord* value = entry_of(values_, record[4] - 1).record;
      if (record[4] > globals_.size() && value->code == bitcode::c_string)
        global.text = value->text();
    }
  }

  void end_module(const BitBlock& block) {
    if (!has_module_) read_module(block);
    const auto is_names = [](const BitBlock& each) { return each.id == bitcode::value_names; };
    if (block.records.size() != head_.records.size() || bodies_read_ != bodies_.size() ||
        !std::ranges::all_of(block.blocks | std::views::drop(head_.blocks.size()), is_names))
      throw UnknownFormat("something after the functions");
  }

  void finish_globals(Bytes names) {
    for (size_t i = 0; i < globals_.size(); ++i) {
      const BitRecord& record = *values_[i].record;
      IrGlobal& global = module_.globals[i];
      global.name = names.slice(record[0], record[1], "a name").view();
      globals_[i].fields.add(spelling_.name(global.stem()));
      module_.nodes[i] = globals_[i].finish();
    }
  }

  // Functions

  void read_function(const BitBlock& block) {
    using namespace bitcode;
    allow_blocks(block, {constants, metadata, value_names, attachments, use_lists});
    const size_t index = entry_of(bodies_, bodies_read_++);
    IrGlobal& global = module_.globals[index];
    global.offset = block.offset;
    global.code_width = block.code_width;
    Draft body;

    const size_t module_metadata = metadata_.size();
    first_argument_ = values_.size();
    values_.resize(values_.size() + signature((*values_[index].record)[2]).fields.size() - 2);
    declare_constants(block_in(block, constants));
    first_instruction_ = values_.size();
    read_metadata(block_in(block, metadata));

    std::vector<IrInstruction> instructions;
    for (const BitRecord& record : block.records) {
      if (record.code == position || record.code == same_position) {
        if (spelling_.path) add_fields(record, "nnmmn*z", body);
      } else if (record.code == block_count) {
        add_fields(record, "n", body);
      } else {
        instructions.push_back(add_instruction(record, body));
      }
    }
    global.instructions = instructions.size();
    global.flow = trace_flow(instructions);
    // An instruction's number, unless it is for the function, and then pairs.
    for (const BitRecord& record : block_in(block, attachments).records)
      add_fields(record, record.fields.size() % 2 == 0 ? "*kM" : "n*kM", body);
    read_use_lists(block_in(block, use_lists), body);

    globals_[index].fields.add(body.fields.finish());
    append(globals_[index].edges, body.edges);
    values_.resize(first_argument_);
    metadata_.resize(module_metadata);
  }

  // Whether there may be more arguments, the result's type, and the parameters'.
  const BitRecord& signature(uint64_t type) const {
    const BitRecord& record = *entry_of(types_, type).record;
    if (record.code != bitcode::function_type || record.fields.size() < 2)
      throw UnknownFormat("a function without a function's type");
    return record;
  }

  IrInstruction add_instruction(const BitRecord& record, Draft& body) {
    IrInstruction instruction{IrInstruction::Kind::call, record.code};
    bool has_value = false;
    if (record.code == bitcode::call) {
      constexpr uint64_t names_its_type = 1 << 15;
      constexpr uint64_t has_math_flags = 1 << 17;
      if ((record[1] & names_its_type) == 0) throw UnknownFormat("a call without a type");
      std::string layout = (record[1] & has_math_flags) != 0 ? "pnnt" : "pnt";
      const BitRecord& type = signature(record[layout.size() - 1]);
      layout += 'V';
      for (const uint64_t parameter : type.fields | std::views::drop(2)) {
        const unsigned kind = entry_of(types_, parameter).record->code;
        if (kind == bitcode::label_type || kind == bitcode::metadata_type)
          throw UnknownFormat("a call with an argument that is no value");
        layout += 'v';
      }
      add_fields(record, layout + "*V", body);
      has_value = entry_of(types_, type[1]).record->code != bitcode::void_type;
    } else {
      const InstructionLayout layout = instruction_layout(record);
      add_fields(record, layout.fields, body);
      has_value = layout.has_value;
      instruction.kind = layout.kind;
      // The operator or the predicate.
      instruction.opcode += record.fields.size() > 2 ? record[2] << 8 : 0;
    }
    instruction.operands = std::move(body.operands);
    if (has_value) {
      instruction.result = identify(values_.size());
      values_.emplace_back();
    }
    return instruction;
  }

  // Each record is a permutation, and then a value or a basic block.
  void read_use_lists(const BitBlock& block, Draft& owner) {
    constexpr unsigned of_a_value = 1;
    for (const BitRecord& record : block.records) {
      const uint64_t subject = record[record.fields.size() - 1];
      if (record.code != of_a_value) {
        add_fields(record, "*n", owner);
      } else if (is_local(subject)) {
        add_fields(record, std::string(record.fields.size() - 1, 'n') + 'a', owner);
      } else {
        module_.use_orders[static_cast<IrId>(identify(subject).number)].assign(
            record.fields.begin(), record.fields.end() - 1);
      }
    }
  }

  const IrSpelling& spelling_;
  IrModule module_;
  BitBlock head_;  // the module, up to its first function
  bool has_module_ = false;
  Draft settings_;
  std::vector<Draft> globals_;
  IrId hidden_ = 0;  // stands for every position

  std::vector<Type> types_;
  std::vector<IrId> attributes_;
  std::vector<std::set<uint64_t>> flags_;  // of each list, its attributes that have no value
  std::map<uint64_t, std::string> kinds_;
  std::map<Digest, IrId> constants_;
  int depth_ = 0;
  // The module's, and then those of the function that is being read.
  std::vector<Value> values_;
  std::vector<Metadata> metadata_;
  size_t first_argument_ = 0;
  size_t first_instruction_ = 0;

  std::vector<size_t> bodies_;  // the functions that have one, in the order of their blocks
  size_t bodies_read_ = 0;
};

}  // namespace

std::string_view IrGlobal::stem() const {
  if (is_literal()) return "$str";
  const std::string_view bare =
      std::string_view(name).substr(0, name.find_last_not_of("0123456789") + 1);
  return !is_root && !is_function && bare.ends_with('$') ? bare : name;
}

IrModule read_ir(std::string_view bitcode, const IrSpelling& spelling) {
  return IrReader(spelling).read(bitcode);
}

}  // namespace cubinet::formats

#include "cli/scanner/describe.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace cubinet::cli {
namespace {

using clang::dyn_cast;
using clang::isa;
using Kind = facts::Type::Kind;

// Whether running a function could be noticed. What is not understood counts as an effect.
class Effects {
 public:
  bool of(const clang::FunctionDecl* function) {
    if (!function) return true;
    if (function->hasAttr<clang::ConstAttr>()) return false;
    if (function->isTrivial()) return !isa<clang::CXXConstructorDecl>(function);  // an assignment
    if (const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
        method && method->isVirtual())
      return true;
    const clang::Stmt* body = function->getBody();
    if (!body) return true;
    if (!seen_.insert(body).second) return false;
    bodies_.push_back(body->getSourceRange());
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(function))
      for (const clang::CXXCtorInitializer* member : constructor->inits())
        if (of(member->getInit())) return true;
    return of(body);
  }

  const std::vector<clang::SourceRange>& bodies() const { return bodies_; }

 private:
  static bool is_local(const clang::Expr* place) {
    const auto* name = dyn_cast<clang::DeclRefExpr>(place->IgnoreParenImpCasts());
    const auto* variable = name ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
    return variable != nullptr && variable->hasLocalStorage() &&
           !variable->getType()->isReferenceType();
  }

  bool of_itself(const clang::Stmt* statement) {
    if (const auto* call = dyn_cast<clang::CallExpr>(statement)) return of(call->getDirectCallee());
    if (const auto* made = dyn_cast<clang::CXXConstructExpr>(statement))
      return !made->getConstructor()->getParent()->hasTrivialDestructor() ||
             of(made->getConstructor());
    if (const auto* binary = dyn_cast<clang::BinaryOperator>(statement))
      return binary->isAssignmentOp() && !is_local(binary->getLHS());
    if (const auto* unary = dyn_cast<clang::UnaryOperator>(statement))
      return unary->isIncrementDecrementOp() && !is_local(unary->getSubExpr());
    return isa<clang::AsmStmt, clang::AtomicExpr, clang::CXXNewExpr, clang::CXXDeleteExpr,
               clang::CXXDefaultArgExpr, clang::CXXDefaultInitExpr>(statement);
  }

  bool of(const clang::Stmt* statement) {
    if (!statement) return false;
    if (of_itself(statement)) return true;
    return llvm::any_of(statement->children(), [&](const clang::Stmt* part) { return of(part); });
  }

  std::set<const clang::Stmt*> seen_;
  std::vector<clang::SourceRange> bodies_;
};

std::vector<facts::Namespace> namespaces_of(const clang::Decl& declaration) {
  std::vector<facts::Namespace> all;
  for (const clang::DeclContext* at = declaration.getDeclContext(); at; at = at->getParent())
    if (const auto* space = dyn_cast<clang::NamespaceDecl>(at))
      all.insert(all.begin(), {space->getNameAsString(), space->isInline()});
  return all;
}

bool is_simple_parameter(const clang::NamedDecl* parameter) {
  if (parameter->isParameterPack()) return false;
  const auto* value = dyn_cast<clang::NonTypeTemplateParmDecl>(parameter);
  if (!value) return isa<clang::TemplateTypeParmDecl>(parameter);
  return !value->getType()->isDependentType() && value->getType()->isBuiltinType();
}

bool can_be_declared(const clang::TagDecl& tag) {
  if (!tag.getIdentifier() || !tag.getDeclContext()->getRedeclContext()->isFileContext() ||
      tag.isInAnonymousNamespace() || tag.isInStdNamespace())
    return false;
  if (const auto* enumeration = dyn_cast<clang::EnumDecl>(&tag)) return enumeration->isFixed();
  const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&tag);
  if (!instance) return true;
  const clang::ClassTemplateDecl* pattern = instance->getSpecializedTemplate();
  return !pattern->hasAssociatedConstraints() &&
         llvm::all_of(*pattern->getTemplateParameters(), is_simple_parameter);
}

class Describer {
 public:
  Describer(clang::ASTContext& context, const std::vector<clang::SourceLocation>& target_tests,
            facts::View& view)
      : context_(context),
        sources_(context.getSourceManager()),
        target_tests_(target_tests),
        view_(view),
        mangler_(context.createMangleContext()),
        policy_(context.getLangOpts()) {
    policy_.AnonymousTagLocations = false;
    policy_.FullyQualifiedName = true;
    policy_.PrintAsCanonical = true;
  }

  void search(const clang::DeclContext& scope) {
    for (const clang::Decl* declaration : scope.decls()) {
      if (isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
        search(*clang::cast<clang::DeclContext>(declaration));
      else if (const auto* function = dyn_cast<clang::FunctionDecl>(declaration))
        consider(*function);
      else if (const auto* pattern = dyn_cast<clang::FunctionTemplateDecl>(declaration))
        for (const clang::FunctionDecl* instance : pattern->specializations()) consider(*instance);
    }
  }

 private:
  std::string locate(clang::SourceLocation location) const {
    const clang::PresumedLoc place = sources_.getPresumedLoc(sources_.getExpansionLoc(location));
    return place.isValid() ? fmt::format("{}:{}", place.getFilename(), place.getLine()) : "";
  }

  std::string name_of(const clang::NamedDecl& declaration, bool qualified) const {
    std::string name;
    llvm::raw_string_ostream stream(name);
    declaration.getNameForDiagnostic(stream, policy_, qualified);
    return name;
  }

  std::string symbol_of(const clang::FunctionDecl& function) const {
    if (!mangler_->shouldMangleDeclName(&function)) return function.getNameAsString();
    std::string symbol;
    llvm::raw_string_ostream stream(symbol);
    mangler_->mangleName(clang::GlobalDecl(&function, clang::KernelReferenceKind::Kernel), stream);
    return symbol;
  }

  void consider(const clang::FunctionDecl& declaration) {
    if (!declaration.hasAttr<clang::CUDAGlobalAttr>()) return;
    const clang::FunctionDecl* function = declaration.getDefinition();
    if (function == nullptr || function->isDependentContext() || !kernels_.insert(function).second)
      return;

    facts::Kernel kernel{.symbol = symbol_of(*function),
                         .name = name_of(*function, true),
                         .namespaces = namespaces_of(*function),
                         .identifier = function->getNameAsString(),
                         .location = locate(function->getLocation())};
    kernel.in_system_header =
        sources_.isInSystemHeader(sources_.getExpansionLoc(function->getLocation())) &&
        function->getTemplateSpecializationKind() != clang::TSK_ExplicitInstantiationDefinition;
    if (const auto* arguments = function->getTemplateSpecializationArgs())
      describe(arguments->asArray(), kernel.arguments);
    for (const clang::ParmVarDecl* parameter : function->parameters())
      kernel.parameters.push_back(
          {parameter->getNameAsString(),
           describe(parameter->getType().getCanonicalType().getUnqualifiedType())});
    Effects effects;
    kernel.is_empty = !effects.of(function);
    if (kernel.is_empty) kernel.guard = first_target_test_in(effects.bodies());
    view_.kernels.push_back(std::move(kernel));
  }

  std::string first_target_test_in(const std::vector<clang::SourceRange>& bodies) const {
    for (const clang::SourceRange& body : bodies) {
      const clang::CharSourceRange range = sources_.getExpansionRange(body);
      for (const clang::SourceLocation test : target_tests_)
        if (sources_.isPointWithin(test, range.getBegin(), range.getEnd())) return locate(test);
    }
    return {};
  }

  void describe(llvm::ArrayRef<clang::TemplateArgument> arguments,
                std::vector<facts::TemplateArgument>& all) {
    for (const clang::TemplateArgument& argument : arguments) {
      if (argument.getKind() == clang::TemplateArgument::Pack)
        describe(argument.getPackAsArray(), all);
      else if (argument.getKind() == clang::TemplateArgument::Type)
        all.push_back({describe(argument.getAsType())});
      else if (argument.getKind() == clang::TemplateArgument::Integral)
        all.push_back({describe(argument.getIntegralType()), digits(argument.getAsIntegral())});
      else
        all.emplace_back();
    }
  }

  static std::string digits(const llvm::APSInt& number) {
    llvm::SmallString<24> text;
    number.toString(text);
    return text.str().str();
  }

  facts::Type describe(clang::QualType written) {
    const clang::QualType type = written.getCanonicalType();
    facts::Type result{.name = type.getUnqualifiedType().getAsString(policy_)};
    if (type.isConstQualified()) result.qualifiers = "const";
    if (type.isVolatileQualified())
      result.qualifiers += type.isConstQualified() ? " volatile" : "volatile";
    if (!type->isIncompleteType() && !type->isFunctionType()) {
      result.size = context_.getTypeSizeInChars(type).getQuantity();
      result.alignment = context_.getTypeAlignInChars(type).getQuantity();
    }

    if (type->isPointerType() || type->isReferenceType()) {
      result.kind = Kind::pointer;
      result.element = {describe(type->getPointeeType())};
    } else if (const auto* array = context_.getAsConstantArrayType(type)) {
      result.kind = Kind::array;
      result.qualifiers.clear();
      result.element = {describe(array->getElementType())};
    } else if (const clang::TagDecl* tag = type->getAsTagDecl()) {
      result.kind = Kind::defined;
      result.name = define(*tag, result.name);
    } else if (type->isBuiltinType() && !type->isNullPtrType() && !result.name.starts_with('_')) {
      result.kind = Kind::builtin;
    }
    return result;
  }

  // Returns the definition's key.
  std::string define(const clang::TagDecl& tag, std::string key) {
    const auto [known, is_new] = keys_.try_emplace(tag.getCanonicalDecl());
    if (!is_new) return known->second;
    while (view_.definitions.contains(key)) key += '\'';  // unnamed types are spelled alike
    known->second = key;
    facts::Definition& definition = view_.definitions[key];

    definition.keyword = tag.getKindName();
    definition.namespaces = namespaces_of(tag);
    definition.identifier = tag.getNameAsString();
    const clang::TypedefNameDecl* alias = tag.getTypedefNameForAnonDecl();
    definition.local_name = alias ? alias->getNameAsString() : name_of(tag, false);
    for (const auto* at = tag.getDeclContext(); isa<clang::TagDecl>(at); at = at->getParent())
      definition.local_name.insert(0, name_of(*clang::cast<clang::TagDecl>(at), false) + "::");
    definition.location = locate(tag.getLocation());
    definition.in_header = !sources_.isInMainFile(sources_.getExpansionLoc(tag.getLocation()));
    definition.can_be_declared = can_be_declared(tag);
    if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&tag))
      describe(instance->getTemplateArgs().asArray(), definition.arguments);

    if (const auto* enumeration = dyn_cast<clang::EnumDecl>(&tag)) {
      if (enumeration->isScoped()) definition.keyword = "enum class";
      definition.underlying = enumeration->getIntegerType().getCanonicalType().getAsString(policy_);
      for (const clang::EnumConstantDecl* value : enumeration->enumerators())
        definition.enumerators.push_back({value->getNameAsString(), digits(value->getInitVal())});
    } else if (tag.isCompleteDefinition()) {
      add_fields(clang::cast<clang::CXXRecordDecl>(tag), 0, true, definition);
    }
    return key;
  }

  void add_fields(const clang::CXXRecordDecl& record, uint64_t start, bool is_public,
                  facts::Definition& definition) {
    if (record.isDynamicClass()) {
      definition.has_hidden_fields = true;
      return;
    }
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      const clang::CXXRecordDecl* parent = base.getType()->getAsCXXRecordDecl();
      add_fields(*parent, start + context_.toBits(layout.getBaseClassOffset(parent)),
                 is_public && base.getAccessSpecifier() == clang::AS_public, definition);
    }
    for (const clang::FieldDecl* field : record.fields())
      definition.fields.push_back(
          {.name = field->getNameAsString(),
           .type = describe(field->getType()),
           .bit_offset = start + layout.getFieldOffset(field->getFieldIndex()),
           .bit_width = field->isBitField() ? field->getBitWidthValue() : 0,
           .is_public = is_public && field->getAccess() == clang::AS_public &&
                        !field->getType()->isReferenceType(),
           .initial = default_of(*field)});
  }

  std::string default_of(const clang::FieldDecl& field) const {
    const clang::Expr* initializer = field.getInClassInitializer();
    clang::Expr::EvalResult result;
    if (!initializer || !initializer->EvaluateAsRValue(result, context_)) return {};
    if (result.Val.isInt()) return digits(result.Val.getInt());
    if (!result.Val.isFloat() || !result.Val.getFloat().isFinite() ||
        context_.getTypeSize(field.getType()) > 64)
      return {};
    return fmt::format("{:#}", result.Val.getFloat().convertToDouble());
  }

  clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  const std::vector<clang::SourceLocation>& target_tests_;
  facts::View& view_;
  std::unique_ptr<clang::MangleContext> mangler_;
  clang::PrintingPolicy policy_;
  std::set<const clang::FunctionDecl*> kernels_;
  std::map<const clang::TagDecl*, std::string> keys_;
};

}  // namespace

void describe_kernels(clang::ASTContext& context,
                      const std::vector<clang::SourceLocation>& target_tests, facts::View& view) {
  Describer(context, target_tests, view).search(*context.getTranslationUnitDecl());
}

}  // namespace cubinet::cli

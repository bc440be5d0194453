// The part of CPython's stable ABI that a launch uses, declared here so that one wheel serves every
// Python, free-threaded or not, and builds without Python's headers. No object's layout is assumed.
//
// This folder is built without C++ exceptions, since Python ends daemon threads at exit by
// unwinding them, and a destructor would then release an object without the GIL. In their place, an
// error sticks: once Python's is set, every operation of an Object does nothing and gives null or
// zero. So a caller asks failed() only before it acts on what it has read.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the names are Python's
extern "C" {
struct PyObject;
struct PyMethodDef {
  static constexpr int takes_a_tuple = 1;

  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* arguments);
  int flags;
  const char* documentation;
};

extern PyObject _Py_NoneStruct, PyFloat_Type, PyLong_Type;
extern PyObject* PyExc_Exception;

void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
PyObject* PyErr_Occurred();
int PyErr_ExceptionMatches(PyObject*);
void PyErr_Clear();
PyObject* PyErr_Format(PyObject* type, const char* format, ...);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);

PyObject* PyObject_Type(PyObject*);
PyObject* PyObject_GetAttrString(PyObject*, const char*);
PyObject* PyObject_GetItem(PyObject*, PyObject* key);
PyObject* PyObject_CallFunctionObjArgs(PyObject*, ...);
int PyObject_IsTrue(PyObject*);
int PySequence_Check(PyObject*);
ssize_t PySequence_Size(PyObject*);
PyObject* PySequence_GetItem(PyObject*, ssize_t);
int PySequence_Contains(PyObject*, PyObject*);
PyObject* PyTuple_Pack(ssize_t, ...);

PyObject* PyNumber_Index(PyObject*);
PyObject* PyLong_FromUnsignedLongLong(unsigned long long);
unsigned long long PyLong_AsUnsignedLongLong(PyObject*);
long long PyLong_AsLongLongAndOverflow(PyObject*, int* overflow);
double PyFloat_AsDouble(PyObject*);
char* PyBytes_AsString(PyObject*);
PyObject* PyBytes_FromStringAndSize(const char*, ssize_t);
PyObject* PyUnicode_FromString(const char*);

PyObject* PyCapsule_New(void*, const char* name, void (*destroy)(PyObject*));
const char* PyCapsule_GetName(PyObject*);
void* PyCapsule_GetPointer(PyObject*, const char* name);
PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject* self, PyObject* module);
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace cubinet::python {

inline bool failed() { return PyErr_Occurred() != nullptr; }

// One reference.
class Object {
 public:
  Object() = default;
  Object(const Object& other) : Object(borrow(other.raw_)) {}
  Object(Object&& other) noexcept : raw_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Object() { Py_DecRef(raw_); }

  static Object borrow(PyObject* raw) {
    Py_IncRef(raw);
    return Object(raw);
  }
  // From a function of Python's that returns a new reference.
  template <typename Function, typename... Arguments>
  static Object from(Function* function, Arguments... arguments) {
    return Object(failed() ? nullptr : function(arguments...));
  }
  static Object number(uint64_t value) { return from(PyLong_FromUnsignedLongLong, value); }

  PyObject* get() const { return raw_; }
  PyObject* release() { return std::exchange(raw_, nullptr); }

  bool is_none() const { return raw_ == &_Py_NoneStruct; }
  bool is_true() const { return !failed() && PyObject_IsTrue(raw_) > 0; }
  bool contains(const Object& item) const {
    return !failed() && PySequence_Contains(raw_, item.raw_) > 0;
  }
  bool is_sequence() const { return !failed() && PySequence_Check(raw_) != 0; }
  ssize_t size() const { return failed() ? 0 : PySequence_Size(raw_); }
  // Of an `int`, or of anything that can be an index.
  uint64_t as_number() const {
    const Object index = from(PyNumber_Index, raw_);
    return failed() ? 0 : PyLong_AsUnsignedLongLong(index.raw_);
  }

  Object type() const { return from(PyObject_Type, raw_); }
  Object attribute(const char* name) const { return from(PyObject_GetAttrString, raw_, name); }
  Object operator[](ssize_t index) const { return from(PySequence_GetItem, raw_, index); }
  Object operator[](const Object& key) const { return from(PyObject_GetItem, raw_, key.raw_); }
  template <typename... Objects>
  Object operator()(const Objects&... arguments) const {
    return from(PyObject_CallFunctionObjArgs, raw_, arguments.raw_..., nullptr);
  }

  // For an exception's class. The format is that of PyUnicode_FromFormat, where %S is an object.
  template <typename... Arguments>
  void raise(const char* format, Arguments... arguments) const {
    from(PyErr_Format, raw_, format, arguments...);
  }

 private:
  explicit Object(PyObject* raw) : raw_(raw) {}

  PyObject* raw_ = nullptr;
};

}  // namespace cubinet::python

// How values cross between Java and the C ABI. A function that returns false has left an exception pending.
#pragma once

#include <jni.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

namespace crossing {

// The items of a Java array, with room for one more. A short one costs no allocation, and a null one has no items.
template <typename Item>
class Copy {
 public:
  Item *items = nullptr;
  jsize count = 0;

  bool allocate(JNIEnv *java, jsize wanted) {
    count = wanted;
    const auto size = static_cast<size_t>(wanted) + 1;
    if (size > few_.size()) many_.reset(new (std::nothrow) Item[size]);
    items = size > few_.size() ? many_.get() : few_.data();
    if (items == nullptr) java->ThrowNew(java->FindClass("java/lang/OutOfMemoryError"), "accelplan");
    return items != nullptr;
  }

  bool read(JNIEnv *java, jbyteArray array) {
    if (array == nullptr) return true;
    if (!allocate(java, java->GetArrayLength(array))) return false;
    java->GetByteArrayRegion(array, 0, count, reinterpret_cast<jbyte *>(items));
    items[count] = '\0';
    return true;
  }

  bool read(JNIEnv *java, jlongArray array) {
    if (!allocate(java, java->GetArrayLength(array))) return false;
    java->GetLongArrayRegion(array, 0, count, items);
    return true;
  }

 private:
  std::array<Item, 72> few_;
  std::unique_ptr<Item[]> many_;
};

// Texts that arrive in one array, each followed by a zero.
class Texts : public Copy<const char *> {
 public:
  bool read(JNIEnv *java, jbyteArray array) {
    if (!bytes_.read(java, array)) return false;
    const char *text = bytes_.items;
    if (!allocate(java, static_cast<jsize>(std::count(text, text + bytes_.count, '\0')))) return false;
    for (jsize i = 0; i < count; ++i, text += std::strlen(text) + 1) items[i] = text;
    return true;
  }

 private:
  Copy<char> bytes_;
};

inline jbyteArray byte_array(JNIEnv *java, const char *text) {
  if (text == nullptr) return nullptr;
  const auto size = static_cast<jsize>(std::strlen(text));
  jbyteArray array = java->NewByteArray(size);
  if (array != nullptr) java->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte *>(text));
  return array;
}

inline void store(JNIEnv *java, jlongArray array, const int64_t *items, int64_t count) {
  java->SetLongArrayRegion(array, 0, static_cast<jsize>(count), items);
}
inline void store(JNIEnv *java, jlongArray array, int64_t value) { store(java, array, &value, 1); }
inline void store(JNIEnv *java, jlongArray array, const void *handle) {
  store(java, array, reinterpret_cast<int64_t>(handle));
}
inline void store(JNIEnv *java, jdoubleArray array, double value) { java->SetDoubleArrayRegion(array, 0, 1, &value); }
inline void store(JNIEnv *java, jobjectArray array, const char *text) {
  if (jbyteArray bytes = byte_array(java, text)) java->SetObjectArrayElement(array, 0, bytes);
}

}  // namespace crossing

#include "model/gguf/header.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/checked.hpp"
#include "base/file.hpp"
#include "base/folder.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/safetensors/header.hpp"

namespace accelplan {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kOldestGguf = 2, kNewestGguf = 3, kMostGgufDimensions = 4;
constexpr uint64_t kMostGgufKeys = 1 << 14, kLongestGgufText = 256, kMostGgufNumbers = 1 << 20;
constexpr int64_t kUsualAlignment = 32;
constexpr size_t kWindowBytes = 64 << 10;

enum class ValueKind : uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, text, list, u64, i64, f64 };
constexpr uint64_t kValueBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};  // the least, for a text and a list

// Steps through bytes in memory, or through a file a window at a time.
class GgufCursor {
 public:
  GgufCursor(std::string_view bytes, std::string_view label) : label_(label), size_(bytes.size()), ahead_(bytes) {}
  GgufCursor(const InputFile &file, std::string_view label)
      : label_(label), file_(&file), size_(static_cast<uint64_t>(file.size())), window_(kWindowBytes, '\0') {}

  uint64_t place() const { return place_; }
  uint64_t size() const { return size_; }

  // That so many items of at least this size can follow.
  void expect(uint64_t count, uint64_t each = 1) const {
    if (count > (static_cast<uint64_t>(limits::kInputBytes) - place_) / each) {
      fail_at({label_}, Status::limit, "too_large",
              "a count of {} at byte {} would take the header past the limit of {} MiB; the file is damaged", count,
              place_, limits::kInputBytes >> 20);
    }
    if (place_ + count * each > size_) cut_off();
  }

  // At most a window's worth, and valid until the next step.
  std::string_view take(size_t count) {
    expect(count);
    if (ahead_.size() < count) refill(count);
    const std::string_view taken = ahead_.substr(0, count);
    advance(count);
    return taken;
  }

  template <typename Number>
  Number number() {
    Number value{};
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  void skip(uint64_t count, uint64_t each = 1) {
    expect(count, each);
    advance(count * each);
  }

  // Most of a header is the tokenizer's texts, so those within the window take no other check.
  void skip_texts(uint64_t count) {
    constexpr size_t kLength = sizeof(uint64_t);
    while (count > 0) {
      size_t at = 0;
      for (uint64_t length = 0; count > 1 && at + kLength <= ahead_.size(); at += kLength + length, --count) {
        std::memcpy(&length, &ahead_[at], kLength);
        if (length > ahead_.size() - at - kLength) break;
      }
      skip(at);
      skip(number<uint64_t>());
      --count;
    }
  }

 private:
  void advance(uint64_t count) {
    place_ += count;
    ahead_.remove_prefix(std::min<uint64_t>(count, ahead_.size()));
  }

  void refill(size_t count) {
    const size_t got = file_ != nullptr ? file_->read_at(static_cast<int64_t>(place_), window_) : 0;
    if (got < count) cut_off();
    ahead_ = std::string_view(window_).substr(0, got);
  }

  [[noreturn]] void cut_off() const {
    fail_at({label_}, Status::parse, "truncated", "the file ends within its header, after {} bytes; download it again",
            format_count(static_cast<int64_t>(size_)));
  }

  std::string_view label_;
  const InputFile *file_ = nullptr;
  uint64_t size_, place_ = 0;
  std::string window_;
  std::string_view ahead_;
};

class GgufReader {
 public:
  GgufReader(GgufCursor &cursor, GgufHeader &header) : cursor_(cursor), header_(header) {}

  // Gives the size that the whole file must have.
  int64_t read() {
    read_start();
    const uint64_t tensors = read_count("tensors", kMostGgufTensors), keys = read_count("keys", kMostGgufKeys);
    for (uint64_t key = 0; key < keys; ++key) read_entry();
    int64_t weights = 0;
    for (uint64_t tensor = 0; tensor < tensors; ++tensor) weights = std::max(weights, read_tensor());
    const int64_t alignment = header_.count("general.alignment").value_or(kUsualAlignment);
    if (!std::has_single_bit(static_cast<uint64_t>(alignment))) {
      fail(Status::parse, "bad_value", "general.alignment must be a power of two, not {}", alignment);
    }
    return tensors > 0 ? checked_add(round_up(static_cast<int64_t>(cursor_.place()), alignment), weights) : 0;
  }

 private:
  void read_start() {
    const std::string start(cursor_.take(std::min<uint64_t>(cursor_.size(), 8)));
    refuse_lfs_pointer(start, header_.file);
    if (!start.starts_with(kGgufMagic.substr(0, start.size()))) refuse_other_file(start);
    cursor_.expect(8 - start.size());
    uint32_t version = 0;
    std::memcpy(&version, &start[kGgufMagic.size()], sizeof version);
    if (version != 0 && (version & 0xFFFFU) == 0) {
      fail(Status::unsupported, "other_format", "this GGUF file is for big-endian machines");
    }
    if (version < kOldestGguf || version > kNewestGguf) {
      fail(Status::unsupported, "gguf_version", "this is GGUF version {}, {} than those that are read, {} and {}",
           version, version > kNewestGguf ? "newer" : "older", kOldestGguf, kNewestGguf);
    }
  }

  [[noreturn]] static void refuse_other_file(std::string_view start) {
    constexpr std::pair<std::string_view, std::string_view> kStarts[] = {
        {"<", "it is a web page; download the file itself, whose address has /resolve/ in place of /blob/"},
        {"{", "it is JSON, perhaps a server's error"},
        {"tjgg", "it is in GGML's older format, which llama.cpp no longer loads"},
        {"lmgg", "it is in GGML's older format, which llama.cpp no longer loads"},
        {{"\0\0\0\0", 4}, "it starts with zeros, as an unfinished download does"}};
    std::string_view cause = "it does not start with \"GGUF\"";
    for (const auto &[magic, meaning] : kStarts) {
      if (trim(start).starts_with(magic)) cause = meaning;
    }
    fail(Status::parse, "not_gguf", "this is not a GGUF file: {}", cause);
  }

  uint64_t read_count(std::string_view what, uint64_t most) {
    const auto count = cursor_.number<uint64_t>();
    if (count > most)
      fail(Status::limit, "too_large", "the header claims {} {}, and the limit is {}", count, what, most);
    return count;
  }

  // Empty for a long one.
  std::string read_text() {
    const auto length = cursor_.number<uint64_t>();
    if (length <= kLongestGgufText) return std::string(cursor_.take(length));
    cursor_.skip(length);
    return {};
  }

  ValueKind read_kind(std::string_view key) {
    const auto kind = cursor_.number<uint32_t>();
    if (kind >= std::size(kValueBytes)) {
      fail(Status::parse, "syntax", "{} has a value of type {}, which GGUF lacks; the file is damaged", quote(key),
           kind);
    }
    return static_cast<ValueKind>(kind);
  }

  double read_number(ValueKind kind) {
    switch (kind) {
      case ValueKind::i8: return cursor_.number<int8_t>();
      case ValueKind::u16: return cursor_.number<uint16_t>();
      case ValueKind::i16: return cursor_.number<int16_t>();
      case ValueKind::u32: return cursor_.number<uint32_t>();
      case ValueKind::i32: return cursor_.number<int32_t>();
      case ValueKind::f32: return cursor_.number<float>();
      case ValueKind::u64: return static_cast<double>(cursor_.number<uint64_t>());
      case ValueKind::i64: return static_cast<double>(cursor_.number<int64_t>());
      case ValueKind::f64: return cursor_.number<double>();
      default: return cursor_.number<uint8_t>();
    }
  }

  void read_list(std::string_view key, GgufHeader::Value &value) {
    value.is_list = true;
    const ValueKind kind = read_kind(key);
    if (kind == ValueKind::list) fail(Status::parse, "syntax", "{} is a list of lists, which ggml refuses", quote(key));
    const uint64_t count = cursor_.number<uint64_t>(), each = kValueBytes[static_cast<size_t>(kind)];
    cursor_.expect(count, each);
    if (kind == ValueKind::text) return cursor_.skip_texts(count);
    if (count > limits::kLayers) return cursor_.skip(count, each);
    kept_numbers_ += count;
    if (kept_numbers_ > kMostGgufNumbers) {
      fail(Status::limit, "too_large", "the header's short lists hold more than {} numbers", kMostGgufNumbers);
    }
    for (uint64_t i = 0; i < count; ++i) value.numbers.push_back(read_number(kind));
  }

  void read_entry() {
    std::string key = read_text();
    GgufHeader::Value value;
    const ValueKind kind = read_kind(key);
    if (kind == ValueKind::list) {
      read_list(key, value);
    } else if (kind == ValueKind::text) {
      value.text = valid_utf8(read_text());
    } else {
      value.numbers = {read_number(kind)};
    }
    header_.values.emplace(std::move(key), std::move(value));
  }

  int64_t read_size(const GgufTensor &tensor) {
    const auto size = cursor_.number<int64_t>();
    if (size < 0) fail(Status::parse, "bad_value", "tensor {} has a size or an offset of {}", quote(tensor.name), size);
    return size;
  }

  // Gives where it ends among the weights.
  int64_t read_tensor() {
    GgufTensor &tensor = header_.tensors.emplace_back(GgufTensor{valid_utf8(read_text())});
    const auto dimensions = cursor_.number<uint32_t>();
    if (tensor.name.empty() || dimensions > kMostGgufDimensions) {
      fail(Status::parse, "syntax", "tensor {} of the header has {}; the file is damaged", header_.tensors.size(),
           tensor.name.empty() ? "no name" : format("{} dimensions", dimensions));
    }
    for (uint32_t axis = 0; axis < dimensions; ++axis) {
      int64_t &size = axis == 0 ? tensor.row : axis == 1 ? tensor.rows : tensor.matrices;
      size = checked_mul(size, read_size(tensor));
    }
    const auto id = cursor_.number<uint32_t>();
    tensor.type = find_ggml_type(id);
    if (tensor.type == nullptr) {
      fail(Status::unsupported, "unknown_quantization",
           "tensor {} has the unknown ggml type {}; it may be newer than this release, withdrawn, or a fork's own",
           quote(tensor.name), id);
    }
    if (tensor.row % tensor.type->block != 0) {
      fail(Status::parse, "bad_value", "tensor {} has rows of {}, and {} comes in blocks of {}", quote(tensor.name),
           tensor.row, tensor.type->name, tensor.type->block);
    }
    return checked_add(read_size(tensor), checked_mul(tensor.type->bytes(tensor.row), tensor.rows, tensor.matrices));
  }

  GgufCursor &cursor_;
  GgufHeader &header_;
  uint64_t kept_numbers_ = 0;
};

int64_t read_gguf(GgufCursor cursor, GgufHeader &header) try {
  return GgufReader(cursor, header).read();
} catch (const Error &error) {
  throw error.at({header.file});
}

}  // namespace

const GgufHeader::Value *GgufHeader::find(std::string_view key) const {
  const auto found = values.find(key);
  return found != values.end() ? &found->second : nullptr;
}

std::string_view GgufHeader::text(std::string_view key) const {
  const Value *value = find(key);
  return value != nullptr ? std::string_view(value->text) : std::string_view();
}

std::optional<int64_t> GgufHeader::count(std::string_view key, size_t entry) const {
  const Value *value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_list) entry = 0;
  const double number = entry < value->numbers.size() ? value->numbers[entry] : -1;
  if (!(number >= 0 && number <= INT32_MAX) || number != std::floor(number)) {
    fail_at({file}, Status::parse, "bad_value", "{} must be a whole number from 0 to {}{}", quote(key), INT32_MAX,
            value->is_list ? " for each layer" : "");
  }
  return static_cast<int64_t>(number);
}

std::shared_ptr<const GgufHeader> gguf_from_bytes(std::string_view bytes, std::string_view label) {
  auto header = std::make_shared<GgufHeader>(GgufHeader{std::string(label)});
  read_gguf({bytes, label}, *header);
  return header;
}

std::shared_ptr<const GgufHeader> gguf_from_file(const std::string &path) {
  auto header = std::make_shared<GgufHeader>(GgufHeader{path, absolute_path(path)});
  const InputFile file(path);
  if (const int64_t needed = read_gguf({file, path}, *header); file.size() < needed) {
    fail_at({path}, Status::parse, "truncated",
            "the file is cut off: it has {} of the {} bytes that its header describes; finish the download",
            format_count(file.size()), format_count(needed));
  }
  return header;
}

}  // namespace accelplan

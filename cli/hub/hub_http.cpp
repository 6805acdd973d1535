#include "hub_http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "call.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

// Slower than this for a whole time-out counts as silence.
constexpr long kLeastBytesPerSecond = 64;

void *open_curl() {
  for (const char *name : {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"}) {
    if (void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Failure(ACCELPLAN_STATUS_UNAVAILABLE, "no_libcurl",
                "hf:// needs libcurl (Debian's libcurl4); install it, or download the model's config.json");
}

struct Curl {
  template <typename Function>
  Function *find(const char *name) const {
    void *function = dlsym(library, name);
    if (function == nullptr)
      throw Failure(ACCELPLAN_STATUS_UNAVAILABLE, "no_libcurl", format("libcurl lacks {}", name));
    return reinterpret_cast<Function *>(function);
  }

  void *library = open_curl();
  CURLcode started = find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT);
  decltype(&curl_easy_init) open = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) close = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_reset) reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) info = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_strerror) describe = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
};

const Curl &curl() {
  static const Curl kCurl;
  return kCurl;
}

struct Transfer {
  HttpReply reply;
  size_t most_bytes = 0;
  bool is_full = false;
};

// No exception may pass through libcurl; a short count stops the transfer.
size_t receive_body(char *data, size_t /*one*/, size_t size, void *context) try {
  auto &transfer = *static_cast<Transfer *>(context);
  const size_t room = transfer.most_bytes - transfer.reply.body.size();
  transfer.reply.body.append(data, std::min(size, room));
  transfer.is_full = size > room;
  return std::min(size, room);
} catch (const std::bad_alloc &) {
  return 0;
}

size_t receive_header(char *data, size_t /*one*/, size_t size, void *context) try {
  constexpr size_t kMostHeaders = 256;
  auto &headers = static_cast<Transfer *>(context)->reply.headers;
  const std::string_view line(data, size);
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos || headers.size() == kMostHeaders) return size;
  std::string name(line.substr(0, colon)), value(line.substr(colon + 1));
  for (char &c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  value.erase(value.find_last_not_of(" \t\r\n") + 1);
  headers[name] = value.erase(0, value.find_first_not_of(" \t"));
  return size;
} catch (const std::bad_alloc &) {
  return 0;
}

}  // namespace

std::string HttpReply::header(const std::string &name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

HttpSession::HttpSession() : handle_(curl().open()) {
  if (handle_ == nullptr) throw Failure(ACCELPLAN_STATUS_UNAVAILABLE, "no_libcurl", "libcurl could not start");
}

HttpSession::~HttpSession() { curl().close(handle_); }

HttpReply HttpSession::get(const HttpRequest &request) {
  const auto set = [&](CURLoption option, auto value) { curl().set(handle_, option, value); };
  Transfer transfer{.most_bytes = static_cast<size_t>(request.most_bytes)};
  curl().reset(handle_);
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, format("accelplan/{}", accelplan_version()).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(request.timeout_s));
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(request.deadline - std::chrono::steady_clock::now());
  set(CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));  // 0 would mean no limit
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.timeout_s));
  set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
  set(CURLOPT_WRITEFUNCTION, receive_body);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_HEADERFUNCTION, receive_header);
  set(CURLOPT_HEADERDATA, &transfer);
  if (request.is_range) {
    set(CURLOPT_RANGE, format("{}-{}", request.first_byte, request.most_bytes - 1).c_str());
  } else {
    set(CURLOPT_ACCEPT_ENCODING, "");
  }
  if (!request.token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  for (const char *variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char *path = secure_getenv(variable); path != nullptr && *path != '\0') set(CURLOPT_CAINFO, path);
  }

  const CURLcode code = curl().perform(handle_);
  HttpReply &reply = transfer.reply;
  if (code != CURLE_OK && !transfer.is_full) {
    constexpr CURLcode kPassing[] = {
        CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING, CURLE_SEND_ERROR,
        CURLE_RECV_ERROR,      CURLE_SSL_CONNECT_ERROR,  CURLE_HTTP2,        CURLE_HTTP2_STREAM};
    return {.problem = curl().describe(code),
            .timed_out = code == CURLE_OPERATION_TIMEDOUT,
            .may_pass = std::ranges::count(kPassing, code) > 0};
  }
  long status = 0;
  const char *redirect = nullptr;
  curl().info(handle_, CURLINFO_RESPONSE_CODE, &status);
  curl().info(handle_, CURLINFO_REDIRECT_URL, &redirect);
  reply.status = status;
  reply.redirect = redirect != nullptr ? redirect : "";
  return std::move(reply);
}

}  // namespace cli

#include "place/ring_search.hpp"

#include <algorithm>

namespace accelplan {
namespace {

// A depth-first search for a ring through one device, among those that it can reach.
class RingSearch {
 public:
  RingSearch(const SearchSpace &space, const SearchSpace::Set &required, int32_t count, int32_t level, int64_t &steps)
      : space_(space), required_(required), count_(count), level_(level), steps_(steps) {}

  // Finds what `start` reaches, and says whether the shape of that leaves room for a ring.
  bool survey(const SearchSpace::Set &allowed, int32_t start) {
    reached.reset();
    reached[start] = true;
    members_[0] = static_cast<int16_t>(start);
    hops_[start] = 0;
    member_count_ = 1;
    bool two_sided = true;
    std::array<int32_t, 2> sides{};
    for (int32_t next = 0; next < member_count_; ++next) {
      const int32_t device = members_[next];
      ++sides[hops_[device] % 2];
      open_links_[device] = 0;
      for (int32_t other = 0; other < space_.size; ++other) {
        if (!allowed[other] || !linked(device, other)) continue;
        ++open_links_[device];
        if (!reached[other]) {
          reached[other] = true;
          hops_[other] = static_cast<int16_t>(hops_[device] + 1);
          members_[member_count_++] = static_cast<int16_t>(other);
        }
        two_sided &= hops_[other] != hops_[device];
      }
      steps_ -= space_.size;
      if (required_[device] && open_links_[device] < std::min(count_ - 1, 2)) return false;
    }
    // On a grid or an even torus a ring alternates between two sides, so it has as many of each.
    if (two_sided && (count_ % 2 == 1 || std::min(sides[0], sides[1]) < count_ / 2)) return false;
    return member_count_ >= count_ && (required_ & ~reached).none();
  }

  RingFound search(SearchSpace::List &ring) {
    ring[0] = members_[0];
    visited_.reset();
    missing_ = static_cast<int32_t>(required_.count());
    mark(ring[0], true);
    last_tried_[1] = -1;
    for (int32_t length = 1; length > 0;) {
      if (length == count_) return RingFound::yes;
      if (steps_ < 0) return RingFound::gave_up;
      const int32_t key = last_tried_[length] = next_key(ring[length - 1], length);
      if (key == kNoKey) {
        mark(ring[--length], false);
        continue;
      }
      ring[length] = static_cast<int16_t>(key % SearchSpace::kMost);
      mark(ring[length], true);
      last_tried_[++length] = -1;
    }
    return RingFound::no;
  }

  SearchSpace::Set reached;

 private:
  static constexpr int32_t kNoKey = INT32_MAX;

  bool linked(int32_t a, int32_t b) const { return a != b && space_.level(a, b) >= level_; }

  void mark(int32_t device, bool visited) {
    const int16_t change = visited ? -1 : 1;
    visited_[device] = visited;
    if (required_[device]) missing_ += change;
    for (int32_t i = 0; i < member_count_; ++i) {
      if (linked(device, members_[i]))
        open_links_[members_[i]] = static_cast<int16_t>(open_links_[members_[i]] + change);
    }
    steps_ -= member_count_;
  }

  // The next device to try after `from`, in the low bits: required ones first, then those with the fewest ways on.
  int32_t next_key(int32_t from, int32_t length) {
    const int32_t places = count_ - length;
    int32_t best = kNoKey;
    if (open_links_[members_[0]] == 0) return best;
    for (int32_t i = 0; i < member_count_; ++i) {
      const int32_t device = members_[i], twin = space_.earlier_twins[device];
      if (visited_[device] || hops_[device] > places || !linked(from, device)) continue;
      if (!required_[device] && missing_ >= places) continue;
      if (twin >= 0 && reached[twin] && !visited_[twin] && required_[twin] == required_[device]) continue;
      const int32_t key =
          ((required_[device] ? 0 : SearchSpace::kMost) + open_links_[device]) * SearchSpace::kMost + device;
      if (key > last_tried_[length]) best = std::min(best, key);
    }
    steps_ -= member_count_;
    return best;
  }

  const SearchSpace &space_;
  const SearchSpace::Set &required_;
  int32_t count_, level_;
  int64_t &steps_;

  int32_t member_count_ = 0, missing_ = 0;
  SearchSpace::Set visited_;
  SearchSpace::List members_, hops_, open_links_;
  std::array<int32_t, SearchSpace::kMost + 1> last_tried_;
};

}  // namespace

RingFound find_ring(const SearchSpace &space, SearchSpace::Set allowed, const SearchSpace::Set &required, int32_t count,
                    int32_t level, int64_t &steps, SearchSpace::List &ring) {
  RingSearch search(space, required, count, level, steps);
  for (int32_t start = 0; start < space.size; ++start) {
    if (!allowed[start] || (required.any() && !required[start])) continue;
    if (steps < 0) return RingFound::gave_up;
    const bool has_room = search.survey(allowed, start);
    const RingFound found = has_room ? search.search(ring) : RingFound::no;
    if (found != RingFound::no || required.any()) return found;
    if (!has_room) allowed &= ~search.reached;
    allowed[start] = false;
  }
  return RingFound::no;
}

}  // namespace accelplan

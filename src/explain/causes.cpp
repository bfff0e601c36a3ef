#include "explain/causes.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace isotach::explain {
namespace {

/// A wait costs under 0.2 ms on every API that we know, so it is lost beside a run of this length.
constexpr double too_long_to_notice_a_wait = 0.02;

/// Two builds of the same code can differ by a percent or two.
bool pays(const Ratio& speedup) { return speedup.value >= 1.05 && speedup.low > 1.02; }

Changes joined(Changes changes, const Changes& more) {
  changes.insert(more.begin(), more.end());
  return changes;
}

struct Trial {
  Changes changes;  ///< On top of those already made.
  Ratio speedup;
  std::optional<Ratio> remaining;
  double seconds_before = 0;
  double seconds = 0;
};

class Search {
 public:
  Search(Lab& lab, const Inquiry& inquiry) : lab_(lab), has_rival_(inquiry.has_rival) {
    for (const Change suspect : inquiry.suspects) {
      attempt({suspect}, [&] {
        Prospect prospect =
            suspect == Change::dispatch_wait ? Prospect{true} : lab_.assess(suspect);
        if (prospect.is_open) {
          advice_[suspect] = std::move(prospect.text);
        } else if (!prospect.text.empty()) {
          findings_.notes.push_back(std::move(prospect.text));
        }
      });
    }
  }

  Findings run() && {
    while (remove_a_cause()) {
    }
    return std::move(findings_);
  }

 private:
  /// False if `experiment` threw, in which case its changes are never tried again.
  template <class Experiment>
  bool attempt(const Changes& changes, const Experiment& experiment) {
    try {
      experiment();
      return true;
    } catch (const Error& error) {
      std::vector<std::string_view> names;
      for (const Change change : changes) {
        names.push_back(name_of(change));
        advice_.erase(change);
      }
      findings_.notes.push_back(fmt::format("the experiment on {} was discarded: {}",
                                            fmt::join(names, " and "), error.what()));
      return false;
    }
  }

  std::vector<Change> open_code_changes() const {
    std::vector<Change> open;
    for (const auto& [change, advice] : advice_) {
      if (change != Change::dispatch_wait) open.push_back(change);
    }
    return open;
  }

  /// Times the setups, whose first is the one to beat, and the rival in the same rounds.
  std::vector<Trial> race(std::vector<Setup> setups, const std::vector<Changes>& candidates) {
    if (has_rival_) setups.push_back({.timing = setups.back().timing, .is_rival = true});
    const std::vector<std::vector<double>> samples = lab_.time(setups);
    std::vector<Trial> trials;
    for (const Changes& candidate : candidates) {
      const std::vector<double>& own = samples[trials.size() + 1];
      trials.push_back(
          {candidate, paired_ratio(samples.front(), own),
           has_rival_ ? std::optional(paired_ratio(samples.back(), own)) : std::nullopt,
           median(samples.front()), median(own)});
    }
    return trials;
  }

  std::vector<Trial> try_code_changes(std::vector<Changes> candidates) {
    std::erase_if(candidates, [&](const Changes& candidate) {
      return !attempt(candidate, [&] { lab_.verify(joined(made_, candidate)); });
    });
    std::vector<Setup> setups{{made_}};
    Changes all;
    for (const Changes& candidate : candidates) {
      setups.push_back({joined(made_, candidate)});
      all = joined(all, candidate);
    }
    std::vector<Trial> trials;
    if (!candidates.empty()) attempt(all, [&] { trials = race(setups, candidates); });
    return trials;
  }

  std::vector<Trial> try_each() {
    std::vector<Changes> candidates;
    for (const Change change : open_code_changes()) candidates.push_back({change});
    std::vector<Trial> trials = try_code_changes(std::move(candidates));

    const bool is_long = !trials.empty() && trials[0].seconds_before > too_long_to_notice_a_wait;
    if (advice_.contains(Change::dispatch_wait) && !is_long) {
      const Changes waiting{Change::dispatch_wait};
      attempt(waiting, [&] {
        trials.push_back(
            race({{made_, Timing::host_waited}, {made_, Timing::host_batched}}, {waiting}).front());
      });
    }
    return trials;
  }

  /// An array may stay in memory for as long as either its loop's counter or its clamp does.
  bool remove_a_masked_pair(const std::vector<Trial>& singles) {
    constexpr Change first = Change::loop_counters;
    constexpr Change second = Change::index_clamps;
    if (!advice_.contains(first) || !advice_.contains(second)) return false;
    const std::vector<Trial> pair = try_code_changes({{first, second}});
    if (pair.empty() || !pays(pair[0].speedup)) return false;

    const Trial& alone = *std::ranges::find(singles, Changes{first}, &Trial::changes);
    advice_[first] += fmt::format(" This pays only once {} are gone too.", name_of(second));
    remove(alone);
    const std::vector<Trial> rest = try_code_changes({{second}});
    if (!rest.empty()) remove(rest[0]);
    return true;
  }

  bool remove_a_cause() {
    const std::vector<Trial> trials = try_each();
    const auto best = std::ranges::max_element(trials, {}, [](const Trial& trial) {
      return pays(trial.speedup) ? trial.speedup.value : 0;
    });
    if (best != trials.end() && pays(best->speedup)) {
      remove(*best);
      return true;
    }
    if (remove_a_masked_pair(trials)) return true;
    for (const Trial& trial : trials) findings_.cleared.push_back(cause_of(trial, ""));
    return false;
  }

  void remove(const Trial& trial) {
    const Change change = *trial.changes.begin();
    std::string advice = std::move(advice_.extract(change).mapped());
    if (change == Change::dispatch_wait) {
      advice = fmt::format(
          "A launch takes {:.1f} us when it is waited for, and {:.1f} us in a batch. If your "
          "program "
          "waits after each one, queue many and wait once.",
          trial.seconds_before * 1e6, trial.seconds * 1e6);
    } else {
      made_.insert(change);
    }
    findings_.causes.push_back(cause_of(trial, std::move(advice)));
  }

  static Cause cause_of(const Trial& trial, std::string advice) {
    return {std::string(name_of(*trial.changes.begin())), std::move(advice), trial.speedup,
            trial.remaining};
  }

  Lab& lab_;
  bool has_rival_;
  std::map<Change, std::string> advice_;  ///< For each suspect that is still to be tried.
  Changes made_;
  Findings findings_;
};

}  // namespace

Findings find_causes(Lab& lab, const Inquiry& inquiry) { return Search(lab, inquiry).run(); }

}  // namespace isotach::explain

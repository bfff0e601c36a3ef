#pragma once

#include <initializer_list>
#include <vector>

#include "runtime/variant.hpp"

namespace isotach::kernels {

/// Ties the members of a struct of tuning parameters to their names and values in a Space.
template <class Settings>
class Knobs {
 public:
  struct Knob {
    const char* name;
    int Settings::* member;
    std::vector<int> values;
  };

  Knobs(std::initializer_list<Knob> knobs) : knobs_(knobs) {}

  Space space() const {
    Space space;
    for (const Knob& knob : knobs_) space[knob.name] = knob.values;
    return space;
  }

  Settings read(const Config& config) const {
    Settings settings;
    for (const Knob& knob : knobs_) settings.*knob.member = config.at(knob.name);
    return settings;
  }

  Config write(const Settings& settings) const {
    Config config;
    for (const Knob& knob : knobs_) config[knob.name] = settings.*knob.member;
    return config;
  }

 private:
  std::vector<Knob> knobs_;
};

}  // namespace isotach::kernels

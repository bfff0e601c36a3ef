#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "tune/outcome.hpp"

namespace isotach::tuning {

/// The evaluations of a run that has not finished, so that the same command can go on from there.
///
/// The file is a line that names the run, with the format's version, and then one evaluation a
/// line. A line that was cut off is passed over. Without a usable cache folder nothing is kept.
class Journal {
 public:
  Journal(const std::string& identity, const SearchSpace& space, bool resume);

  const std::vector<Evaluation>& earlier() const { return earlier_; }
  void append(const Evaluation& evaluation);

  /// Removes the file.
  void finish();

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  std::vector<Evaluation> earlier_;
};

}  // namespace isotach::tuning

#include <nlohmann/json.hpp>

#include "backends/registry.hpp"
#include "cli/commands.hpp"
#include "cli/records.hpp"
#include "cli/tables.hpp"

namespace isotach::cli {

ExitCode devices_command(const OutputFlags& flags) {
  const Report report(flags);
  const DeviceList list = list_devices();
  report.say(to_table(list));
  report.save(to_json(list), to_csv(list));
  return exit_fine;
}

}  // namespace isotach::cli

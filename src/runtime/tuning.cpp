#include "runtime/tuning.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numbers>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <isotach/version.hpp>

namespace isotach {
namespace {

constexpr std::size_t longest_text = 1024;
constexpr std::size_t most_members = 64;
constexpr std::size_t most_tunings = 10000;
constexpr u64 largest_extent = u64{1} << 48U;

/// A JSON object, whose members are read with a message for each way that they can be wrong.
class Fields {
 public:
  Fields(const Json& object, std::string_view origin) : object_(&object), origin_(origin) {}

  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const {
    throw Error(ErrorKind::file,
                fmt::format("{} has no \"{}\" that is {}", origin_, printable(name), wanted),
                "mend it, or check that isotach wrote it");
  }

  const Json& operator[](const std::string& name) const {
    static const Json absent;
    const auto found = object_->find(name);
    return found != object_->end() ? *found : absent;
  }

  Fields object(const std::string& name) const {
    const Json& value = (*this)[name];
    if (!value.is_object() || value.size() > most_members)
      refuse(name, fmt::format("an object of at most {} members", most_members));
    return {value, origin_};
  }

  std::string text(const std::string& name) const {
    const auto* value = (*this)[name].get_ptr<const std::string*>();
    if (value == nullptr || value->size() > longest_text)
      refuse(name, fmt::format("text of at most {} bytes", longest_text));
    return *value;
  }

  int integer(const std::string& name) const {
    const Json& value = (*this)[name];
    if (!value.is_number_integer() ||
        std::abs(value.get<double>()) > std::numeric_limits<int>::max()) {
      refuse(name, "a 32-bit integer");
    }
    return value.get<int>();
  }

  Config integers() const {
    Config all;
    for (const auto& member : object_->items()) all[member.key()] = integer(member.key());
    return all;
  }

  std::vector<u64> extents(const std::string& name) const {
    const Json& value = (*this)[name];
    const auto is_extent = [](const Json& x) {
      return x.is_number_unsigned() && x.get<u64>() >= 1 && x.get<u64>() <= largest_extent;
    };
    if (!value.is_array() || value.size() > most_members ||
        !std::ranges::all_of(value.get_ref<const Json::array_t&>(), is_extent)) {
      refuse(name, "a short list of sizes from 1 to 2^48");
    }
    return value.get<std::vector<u64>>();
  }

  DType type(const std::string& name) const {
    try {
      return parse_dtype(text(name));
    } catch (const Error&) {
      refuse(name, "a type such as f32");
    }
  }

 private:
  const Json* object_;
  std::string_view origin_;
};

void check_schema(const Json& document, std::string_view origin) {
  const Fields fields(document, origin);
  if (has_newer_schema(document)) {
    throw Error(ErrorKind::file,
                fmt::format("{} has schema {}, and this isotach reads schema {}", origin,
                            fields["schema"].dump(), tuning_schema),
                "use a newer isotach");
  }
  if (fields["schema"] != tuning_schema) fields.refuse("schema", std::to_string(tuning_schema));
}

u64 nearest_power_of_two(u64 value) {
  const u64 below = std::bit_floor(value);
  return static_cast<double>(value) > std::numbers::sqrt2 * static_cast<double>(below) ? 2 * below
                                                                                       : below;
}

}  // namespace

std::string backend_of(std::string_view device_id) {
  return std::string(device_id.substr(0, device_id.find(':')));
}

TunedDevice tuned_device(const Target& target) {
  return {backend_of(target.name), target.device_name, target.driver, target.compiler};
}

std::vector<u64> TunedProblem::shape_class() const {
  std::vector<u64> rounded(shape.size());
  std::ranges::transform(shape, rounded.begin(), nearest_power_of_two);
  return rounded;
}

std::string TunedProblem::kind() const {
  return fmt::format("{}-{}{}{}-align{}", workload, name_of(type), layout.empty() ? "" : "-",
                     layout, alignment);
}

bool has_newer_schema(const Json& document) {
  const auto schema = document.find("schema");
  return schema != document.end() && schema->is_number() && schema->get<double>() > tuning_schema;
}

Json to_json(const Tuning& tuning) {
  const TunedDevice& device = tuning.device;
  const TunedProblem& problem = tuning.problem;
  return {{"schema", tuning_schema},
          {"device",
           {{"backend", device.backend},
            {"name", device.name},
            {"driver", device.driver},
            {"compiler", device.compiler}}},
          {"problem",
           {{"workload", problem.workload},
            {"dtype", name_of(problem.type)},
            {"layout", problem.layout},
            {"alignment", problem.alignment},
            {"shape", problem.shape},
            {"shape_class", problem.shape_class()}}},
          {"variant", tuning.variant},
          {"config", tuning.config},
          {"source", tuning.source},
          {"seconds", tuning.seconds}};
}

Tuning parse_tuning(const Json& entry, std::string_view origin) {
  check_schema(entry, origin);
  const Fields fields(entry, origin);
  Tuning tuning;

  const Fields device = fields.object("device");
  tuning.device.backend = device.text("backend");
  tuning.device.name = device.text("name");
  tuning.device.driver = device.text("driver");
  tuning.device.compiler = device.text("compiler");

  const Fields problem = fields.object("problem");
  tuning.problem.workload = problem.text("workload");
  tuning.problem.type = problem.type("dtype");
  tuning.problem.layout = problem.text("layout");
  tuning.problem.alignment = problem.integer("alignment");
  tuning.problem.shape = problem.extents("shape");
  if (problem.extents("shape_class") != tuning.problem.shape_class())
    problem.refuse("shape_class", "the powers of two nearest to its shape");

  tuning.variant = fields.text("variant");
  tuning.config = fields.object("config").integers();
  tuning.source = fields.text("source");
  const Json& seconds = fields["seconds"];
  if (!seconds.is_number() || seconds.get<double>() < 0) fields.refuse("seconds", "0 or more");
  tuning.seconds = seconds.get<double>();
  return tuning;
}

std::string format_tunings(std::span<const Tuning> tunings) {
  Json entries = Json::array();
  for (const Tuning& tuning : tunings) entries.push_back(to_json(tuning));
  return json_document({{"schema", tuning_schema}, {"isotach", version()}, {"tunings", entries}});
}

std::vector<Tuning> parse_tunings(const Json& document, std::string_view origin) {
  if (document.contains("config")) return {parse_tuning(document, origin)};
  check_schema(document, origin);
  const Fields fields(document, origin);
  const Json& entries = fields["tunings"];
  if (!entries.is_array() || entries.size() > most_tunings)
    fields.refuse("tunings", fmt::format("a list of at most {}", most_tunings));
  std::vector<Tuning> tunings;
  for (const Json& entry : entries) {
    const std::string place = fmt::format("tuning {} of {}", tunings.size() + 1, origin);
    tunings.push_back(parse_tuning(entry, place));
  }
  return tunings;
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && byte < 0xA0 && safe.ends_with('\xC2')) {
      safe.back() = '?';  // the C1 controls, in UTF-8
    } else {
      safe += byte < 0x20 || byte == 0x7F ? '?' : c;
    }
  }
  return safe;
}

}  // namespace isotach

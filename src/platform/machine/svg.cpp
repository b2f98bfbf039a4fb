
#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "pjrun/machine.h"
#include "support/text.h"

// Each NUMA node is a panel with a row for each device. Beside the rows is the peer matrix.

namespace pjrun {
namespace {

constexpr int margin = 16;
constexpr int row_height = 28;
constexpr int panel_width = 560;
constexpr int cell_width = 34;
constexpr int matrix_left = 2 * margin + panel_width;

std::string escaped(std::string_view text, std::size_t max_length = 200) {
  // A round trip through JSON replaces bytes that are not UTF-8.
  using nlohmann::json;
  const auto valid =
      json::parse(
          json(printable(text, max_length)).dump(-1, ' ', false, json::error_handler_t::replace))
          .get<std::string>();
  std::string safe;
  for (const char c : valid)
    safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return safe;
}

std::string_view colour_of(LinkKind kind) {
  switch (kind) {
    case LinkKind::none: return "#f3f4f6";
    case LinkKind::self: return "#9ca3af";
    case LinkKind::pcie: return "#fcd34d";
    case LinkKind::nvswitch: return "#93c5fd";
    default: return "#86efac";
  }
}

class Picture {
 public:
  explicit Picture(const Machine& machine) : machine_(machine) {
    for (std::size_t i = 0; i < machine.devices.size(); ++i) {
      text(column_left(i) + cell_width / 2, margin, std::to_string(i),
           R"( text-anchor="middle" font-weight="bold")");
    }
    for (const NumaNode& node : machine.numa_nodes) {
      const std::string cores =
          node.cores.empty() ? "memory only" : "cores " + format_ranges(node.cores);
      panel(std::format("NUMA node {}: {}, {}", node.id, format_bytes(node.memory_bytes), cores),
            node.id);
    }
    if (std::ranges::any_of(machine.devices,
                            [](const Accelerator& device) { return !device.numa_node; })) {
      panel("NUMA node unknown", std::nullopt);
    }
    legend();
  }

  std::string finish() const {
    const int width =
        machine_.devices.empty() ? matrix_left : column_left(machine_.devices.size()) + margin;
    return std::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12">)"
        "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{2}</svg>\n",
        width, top_ + margin, body_);
  }

 private:
  static int column_left(std::size_t device) {
    return matrix_left + static_cast<int>(device) * cell_width;
  }

  void box(int left, int top, int width, int height, std::string_view fill) {
    body_ +=
        std::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"4\" fill=\"{}\"/>\n",
                    left, top, width, height, fill);
  }

  void text(int x, int row_top, std::string_view safe_text, std::string_view attributes = "") {
    body_ += std::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, row_top + 17, attributes,
                         safe_text);
  }

  void device_row(std::size_t index) {
    const Accelerator& device = machine_.devices[index];
    box(2 * margin, top_, panel_width - 2 * margin, row_height - 3, "white");
    text(2 * margin + 8, top_, std::to_string(index), R"( font-weight="bold")");
    text(2 * margin + 36, top_, escaped(device.name, 34));
    text(margin + 320, top_, escaped(device.pci));
    text(margin + 425, top_, std::format("bus {}", device.bus));
    if (device.ecc == Ecc::on || device.ecc == Ecc::off) {
      text(margin + 480, top_, std::format("ECC {}", to_string(device.ecc)),
           device.ecc == Ecc::off ? R"( fill="#dc2626")" : "");
    }
    for (std::size_t to = 0; to < machine_.devices.size(); ++to) {
      const Link& link = machine_.links.at(index).at(to);
      box(column_left(to) + 1, top_, cell_width - 2, row_height - 3, colour_of(link.kind));
      if (link.bandwidth)
        text(column_left(to) + cell_width / 2, top_, std::format("{:.0f}", *link.bandwidth / 1e9),
             R"( text-anchor="middle")");
      if (link.kind != LinkKind::self && !std::ranges::contains(kinds_, link.kind))
        kinds_.push_back(link.kind);
    }
    top_ += row_height;
  }

  void panel(const std::string& title, std::optional<int> node) {
    const auto count =
        static_cast<int>(std::ranges::count(machine_.devices, node, &Accelerator::numa_node));
    box(margin, top_, panel_width, (count + 1) * row_height + (count == 0 ? 0 : 8), "#e5e7eb");
    text(2 * margin, top_ + 2, escaped(title, 66), R"( font-weight="bold")");
    top_ += row_height;
    for (std::size_t i = 0; i < machine_.devices.size(); ++i) {
      if (machine_.devices[i].numa_node == node) device_row(i);
    }
    top_ += margin;
  }

  void legend() {
    if (kinds_.empty()) return;
    text(margin, top_, "Peer access, in GB/s one way:");
    int left = margin + 200;
    for (const LinkKind kind : kinds_) {
      box(left, top_ + 5, 16, 16, colour_of(kind));
      text(left + 22, top_, to_string(kind));
      left += 90;
    }
    top_ += row_height;
  }

  const Machine& machine_;
  std::string body_;
  std::vector<LinkKind> kinds_;
  int top_ = margin;
};

}  // namespace

std::string Machine::to_svg() const { return Picture(*this).finish(); }

}  // namespace pjrun

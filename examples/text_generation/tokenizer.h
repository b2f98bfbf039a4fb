#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <string>
#include <vector>

/// GPT-2's byte-pair encoding. Every byte outside ASCII counts as a letter.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder)
      : ids_(nlohmann::json::parse(std::ifstream(folder / "vocab.json"))) {
    // The files spell each byte as a printable character, in UTF-8.
    int spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
      const int code = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : spare++;
      spellings_.at(byte) = code < 128 ? std::string(1, static_cast<char>(code))
                                       : std::string{static_cast<char>(0xc0 | code >> 6),
                                                     static_cast<char>(0x80 | (code & 63))};
    }
    std::ifstream merges(folder / "merges.txt");
    for (std::string line; std::getline(merges, line);) ranks_.emplace(line, ranks_.size());
    for (const auto& [piece, id] : ids_) pieces_[id] = piece;
  }

  std::vector<std::int32_t> encode(const std::string& text) const {
    static const std::regex word(
        R"('s|'t|'re|'ve|'m|'ll|'d| ?[^\s\d[:punct:]]+| ?\d+| ?[[:punct:]]+|\s+(?!\S)|\s+)");
    std::vector<std::int32_t> tokens;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) {
      std::vector<std::string> pieces;
      for (const unsigned char byte : match->str()) pieces.push_back(spellings_.at(byte));
      while (merge_best_pair(pieces)) {
      }
      for (const std::string& piece : pieces) tokens.push_back(ids_.at(piece));
    }
    return tokens;
  }

  std::string decode(std::int32_t token) const {
    std::string text;
    for (std::string_view rest = pieces_.at(token); !rest.empty();) {
      const auto* spelling = std::ranges::find_if(
          spellings_, [&](const std::string& one) { return rest.starts_with(one); });
      text += static_cast<char>(spelling - spellings_.data());
      rest.remove_prefix(spelling->size());
    }
    return text;
  }

 private:
  bool merge_best_pair(std::vector<std::string>& pieces) const {
    std::size_t best_rank = ranks_.size();
    std::size_t best = 0;
    for (std::size_t i = 1; i < pieces.size(); ++i) {
      const auto found = ranks_.find(pieces[i - 1] + " " + pieces[i]);
      if (found == ranks_.end() || found->second >= best_rank) continue;
      best_rank = found->second;
      best = i;
    }
    if (best == 0) return false;
    pieces[best - 1] += pieces[best];
    pieces.erase(pieces.begin() + static_cast<std::ptrdiff_t>(best));
    return true;
  }

  std::map<std::string, std::int32_t> ids_;
  std::map<std::int32_t, std::string> pieces_;
  std::map<std::string, std::size_t> ranks_;
  std::array<std::string, 256> spellings_;
};

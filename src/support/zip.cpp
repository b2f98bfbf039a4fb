#include "support/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "support/byte_reader.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t max_members = 1'000'000;
// What deflate can reach. A member that claims more is lying, or built to exhaust memory.
constexpr std::size_t max_compression_ratio = 1100;
constexpr std::size_t max_transfer = std::size_t{1} << 30;
constexpr std::size_t end_record_size = 22;
constexpr unsigned long encrypted_flag = 1;
constexpr unsigned long utf8_name_flag = 1 << 11;

/// minizip's usual functions, on a stream that is given in place of a path. It closes the stream.
zlib_filefunc64_def stream_functions() {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, const void* stream, int) { return const_cast<void*>(stream); };
  return functions;
}

void require_sound(bool sound) {
  if (!sound) reject("it is a truncated or damaged zip archive");
}

class MemberReader {
 public:
  MemberReader(unzFile archive, std::string_view bytes, const unz_file_info64& info)
      : archive_(archive), left_(info.uncompressed_size), wanted_crc_(info.crc) {
    if ((info.flag & encrypted_flag) != 0) reject("it is encrypted");
    if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
      fail(ErrorCode::unimplemented,
           "it is compressed by method {}; pjrun reads stored and deflated members",
           info.compression_method);
    }
    require_sound(unzOpenCurrentFile(archive) == UNZ_OK);
    // minizip would copy a stored member a byte at a time.
    if (info.compression_method == 0)
      stored_.emplace(bytes).take(unzGetCurrentFileZStreamPos64(archive));
  }

  void read(std::span<std::byte> to) {
    require_sound(to.size() <= left_);
    left_ -= to.size();
    if (stored_) {
      copy_bytes(to.data(), stored_->take(to.size()).data(), to.size());
      if (!to.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(to.data()), to.size());
      return require_sound(left_ != 0 || crc_ == wanted_crc_);
    }
    if (to.empty()) return;
    while (!to.empty()) {
      const int count = unzReadCurrentFile(archive_, to.data(), std::min(to.size(), max_transfer));
      require_sound(count > 0);
      to = to.subspan(count);
    }
    require_sound(left_ != 0 || unzCloseCurrentFile(archive_) == UNZ_OK);
  }

 private:
  unzFile archive_;
  std::optional<ByteReader> stored_;
  std::size_t left_;
  unsigned long wanted_crc_;
  unsigned long crc_ = 0;
};

}  // namespace

std::vector<ZipMember> list_zip(const SharedBytes& file) {
  const std::string_view bytes = file.view();
  // minizip reads a cut end record as zeros, and cannot open an archive that has nothing else.
  const std::size_t end_record = bytes.rfind("PK\x05\x06");
  require_sound(end_record != std::string_view::npos &&
                bytes.size() - end_record >= end_record_size);
  if (end_record == 0) return {};
  zlib_filefunc64_def functions = stream_functions();
  std::FILE* stream = fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb");
  const std::shared_ptr<void> archive(unzOpen2_64(stream, &functions), unzClose);
  unz_global_info64 whole = {};
  require_sound(archive && unzGetGlobalInfo64(archive.get(), &whole) == UNZ_OK);
  if (whole.number_entry > max_members)
    reject("it has {} members, and the limit is {}", whole.number_entry, max_members);

  std::vector<ZipMember> members;
  std::size_t budget = bytes.size() * max_compression_ratio;
  std::string name_buffer(UINT16_MAX, '\0');
  for (std::size_t index = 0; index < whole.number_entry; ++index) {
    unz_file_info64 info = {};
    require_sound((index == 0 ? unzGoToFirstFile(archive.get()) : unzGoToNextFile(archive.get())) ==
                      UNZ_OK &&
                  unzGetCurrentFileInfo64(archive.get(), &info, name_buffer.data(),
                                          name_buffer.size(), nullptr, 0, nullptr, 0) == UNZ_OK);
    const std::string_view name(name_buffer.data(), info.size_filename);
    if (name.ends_with('/')) continue;
    if (info.uncompressed_size >
        (info.compression_method == 0 ? std::min(budget, bytes.size()) : budget)) {
      reject("it claims more data than its {} bytes can hold", bytes.size());
    }
    budget -= info.uncompressed_size;
    unz64_file_pos position = {};
    require_sound(unzGetFilePos64(archive.get(), &position) == UNZ_OK);
    const auto open = [file, archive, info, position]() -> ReadExactly {
      require_sound(unzGoToFilePos64(archive.get(), &position) == UNZ_OK);
      return std::bind_front(&MemberReader::read, MemberReader(archive.get(), file.view(), info));
    };
    members.push_back(
        {std::string(name), info.uncompressed_size, (info.external_fa >> 16 & S_IXUSR) != 0, open});
  }
  return members;
}

void write_zip(const File& file, std::span<const ZipContents> members) {
  const auto check = [](bool written) {
    if (!written) fail_with_errno(errno, "write the file");
  };
  const auto close = [](zipFile open) { return zipClose(open, nullptr); };
  zlib_filefunc64_def functions = stream_functions();
  std::unique_ptr<void, decltype(close)> archive(
      zipOpen2_64(fdopen(dup(file.descriptor()), "wb"), APPEND_STATUS_CREATE, nullptr, &functions));
  check(archive != nullptr);
  const zip_fileinfo first_date = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  for (const ZipContents& member : members) {
    if (member.name.size() > UINT16_MAX)
      reject("the name '{}' is too long for a zip archive", printable(member.name));
    check(zipOpenNewFileInZip4_64(archive.get(), member.name.c_str(), &first_date, nullptr, 0,
                                  nullptr, 0, nullptr, /*method=*/0, 0, 0, 0, 0, 0, nullptr, 0, 0,
                                  utf8_name_flag, /*zip64=*/1) == ZIP_OK);
    for (std::string_view piece : member.pieces) {
      for (std::size_t count = 0; !piece.empty(); piece.remove_prefix(count)) {
        count = std::min(piece.size(), max_transfer);
        check(zipWriteInFileInZip(archive.get(), piece.data(), count) == ZIP_OK);
      }
    }
    check(zipCloseFileInZip(archive.get()) == ZIP_OK);
  }
  check(close(archive.release()) == ZIP_OK);
}

}  // namespace pjrun

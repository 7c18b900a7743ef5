"""The installed libarchive, libcrypto, minizip, toml++, LZ4, zlib and zstd as one target, for //:inspect."""

_BUILD = """
load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "isaprobe_codecs",
    hdrs = glob(["minizip/*.h"]),
    includes = ["minizip"],
    linkopts = {flags},
    visibility = ["//visibility:public"],
)
"""

def _installed_codecs(ctx):
    flags = ctx.execute(["pkg-config", "--libs", "libarchive", "libcrypto", "minizip", "liblz4", "libzstd", "zlib"])
    if flags.return_code != 0:
        fail("@isaprobe//:inspect needs libarchive-dev, libssl-dev, libminizip-dev, libtomlplusplus-dev, liblz4-dev and libzstd-dev. " + flags.stderr)
    headers = ctx.execute(["pkg-config", "--variable=includedir", "minizip"]).stdout.strip()
    ctx.symlink(headers.removesuffix("/minizip") + "/minizip", "minizip")
    ctx.file("BUILD.bazel", _BUILD.format(flags = [flag for flag in flags.stdout.strip().split(" ") if flag]))

installed_codecs = repository_rule(_installed_codecs, environ = ["PKG_CONFIG_PATH"], local = True)

codecs = module_extension(lambda _: installed_codecs(name = "isaprobe_codecs"))

"""Usage: dist.py BUILD_FOLDER

Puts what `cmake --install` installs, with every library that it needs, into an archive, a wheel and
an npm package. They go in the folder `dist`, beside the build folder.
"""

import base64
import csv
import gzip
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
SUMMARY = "Chaos testing for AI agents"
MACHINE = platform.machine()
NPM_CPUS = {"x86_64": "x64", "aarch64": "arm64"}

PROGRAM = "bin/squall"
LIBRARIES = "libexec/squall"
# The C library loads the machine's own name service modules, which may ask for these parts of it.
# They must be of the same version as the rest.
GLIBC_PARTS = ["libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libnss_compat.so.2"]
# The packages whose code is compiled into the program.
HEADER_PACKAGES = ["libboost1.81-dev", "libcli11-dev", "libprotozero-dev", "libutfcpp-dev"]

# Contents by path.
Files = dict[str, bytes]


def run(*command: str | Path, **variables: str) -> str:
    # LD_LIBRARY_PATH would make ldd find other libraries than the distribution's.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LD_")} | variables
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ended.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def source_time() -> int:
    """The commit's time makes each build newer than those before, and a rebuild the same bytes."""
    if given := os.environ.get("SOURCE_DATE_EPOCH"):
        return int(given)
    if (SOURCE / ".git").exists():
        return int(run("git", "-C", SOURCE, "log", "-1", "--format=%ct"))
    return int(time.time())


def libraries_of(program: Path) -> dict[str, Path]:
    """The files that the program needs, by the names under which they are shipped."""
    listing = run("ldd", program)
    if "not found" in listing:
        sys.exit(f"{program} lacks a library:\n{listing}")
    found = {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)}
    found |= {name: found["libc.so.6"].with_name(name) for name in GLIBC_PARTS}
    for path in found.values():
        if "(RUNPATH)" in run("readelf", "--dynamic", path):
            sys.exit(f"{path} has a search path of its own, so it would ignore what is shipped.")
    return found | {"loader": Path(run("patchelf", "--print-interpreter", program).strip())}


def licences_of(libraries: list[Path]) -> Files:
    # dpkg knows a file under /lib or under /usr/lib, though one is a link to the other.
    patterns = ["*" + str(path.resolve()).removeprefix("/usr") for path in libraries]
    owners = re.findall(r"^(\S+): /", run("dpkg-query", "--search", *patterns), re.MULTILINE)
    row = "${Package} ${Version} ${source:Package}=${source:Version}\n"
    rows = run("dpkg-query", "--show", "--showformat", row, *{*owners, *HEADER_PACKAGES})
    rows = sorted(set(rows.splitlines(keepends=True)))
    heading = (
        "squall ships code from these Debian packages, unchanged. Each has its terms in\n"
        "PACKAGE.copyright. `apt-get source SOURCE` or snapshot.debian.org gives its source.\n\n"
        "PACKAGE VERSION SOURCE\n"
    )
    files = {"README": (heading + "".join(rows)).encode()}
    for package in (line.split()[0] for line in rows):
        terms = Path("/usr/share/doc", package, "copyright")
        if not terms.exists():
            sys.exit(f"{terms} is missing. Let dpkg install it, and reinstall {package}.")
        files[f"{package}.copyright"] = terms.read_bytes()
    # The copyright files refer to these for the full texts.
    for text in Path("/usr/share/common-licenses").iterdir():
        files[f"common-licenses/{text.name}"] = text.read_bytes()
    return files


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": content for path, content in files.items()}


def gather(build: Path) -> Files:
    """The files that go under the prefix. src/launcher/launcher.cpp relies on this layout."""
    stage = build / "dist-stage"
    shutil.rmtree(stage, ignore_errors=True)
    run("cmake", "--build", build, "--target", "launcher", "man-pages")
    # Naming the component keeps the manifest of an earlier `make install` as it is.
    options = ["--prefix", "/usr/local", "--strip", "--component", "Unspecified"]
    run("cmake", "--install", build, *options, DESTDIR=str(stage))
    prefix = stage / "usr/local"
    libraries = libraries_of(prefix / PROGRAM)
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, and holds for the libraries' own
    # needs too. $ORIGIN is the launcher's folder.
    run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/../{LIBRARIES}", prefix / PROGRAM)

    files = {str(x.relative_to(prefix)): x.read_bytes() for x in prefix.rglob("*") if x.is_file()}
    shutil.rmtree(stage)
    files[f"{LIBRARIES}/program"] = files[PROGRAM]
    files[PROGRAM] = (build / "launcher").read_bytes()
    files |= under(LIBRARIES, {name: path.read_bytes() for name, path in libraries.items()})
    return files | under(f"{LIBRARIES}/licenses", licences_of(list(libraries.values())))


def tar(files: Files, folder: str, when: int) -> bytes:
    """It lists no folders, so that unpacking it changes none that exist."""
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w") as archive:
        for path, content in sorted(files.items()):
            entry = tarfile.TarInfo(f"{folder}/{path}")
            entry.size, entry.mtime = len(content), when
            entry.mode = 0o755 if path == PROGRAM else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(result.getvalue(), compresslevel=6, mtime=when)


def npm_package(files: Files, version: str, when: int) -> bytes:
    manifest = {
        "name": "squall",
        "version": version,
        "description": SUMMARY,
        "private": True,
        "bin": {"squall": PROGRAM},
        "os": ["linux"],
        "cpu": [NPM_CPUS[MACHINE]],
    }
    text = json.dumps(manifest, indent=2) + "\n"
    return tar(files | {"package.json": text.encode()}, "package", when)


def wheel_record(files: Files, own_path: str) -> bytes:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        table.writerow([path, f"sha256={digest}", len(content)])
    table.writerow([own_path, "", ""])
    return text.getvalue().encode()


def wheel(files: Files, version: str, platforms: list[str], when: int) -> bytes:
    """Its `scripts` go in the environment's bin, and its `data` in the folder above that."""
    data, info = f"squall-{version}.data", f"squall-{version}.dist-info"
    script = f"{data}/scripts/squall"
    entries = {
        script if path == PROGRAM else f"{data}/data/{path}": content
        for path, content in sorted(files.items())
    }
    entries[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: squall\nVersion: {version}\nSummary: {SUMMARY}\n"
    ).encode()
    entries[f"{info}/WHEEL"] = (
        "Wheel-Version: 1.0\nGenerator: squall\nRoot-Is-Purelib: false\n"
        + "".join(f"Tag: py3-none-{name}\n" for name in platforms)
    ).encode()
    entries[f"{info}/RECORD"] = wheel_record(entries, f"{info}/RECORD")

    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for path, content in entries.items():
            entry = zipfile.ZipInfo(path, time.gmtime(when)[:6])
            entry.external_attr = (0o100755 if path == script else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return result.getvalue()


def main(build: Path) -> None:
    if MACHINE not in NPM_CPUS:
        sys.exit(f"squall's launcher runs on {' and '.join(NPM_CPUS)}, not on {MACHINE}.")
    when = source_time()
    files = gather(build)
    release = run(build / "squall", "--version").split()[1]
    stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(when))
    version, python_version = f"{release}-{stamp}", f"{release}.post{stamp}"
    folder = f"squall-{version}-linux-{MACHINE}"
    # It uses nothing of the machine's C library, so these are only the oldest tags in common use.
    platforms = [f"manylinux_2_17_{MACHINE}", f"musllinux_1_1_{MACHINE}"]
    # The systemd units name /usr/local/bin/squall, where only the archive goes.
    portable = {path: x for path, x in files.items() if not path.startswith("lib/systemd/")}

    made = {
        f"{folder}.tar.gz": tar(files, folder, when),
        f"squall-{version}.tgz": npm_package(portable, version, when),
        f"squall-{python_version}-py3-none-{'.'.join(platforms)}.whl": wheel(
            portable, python_version, platforms, when
        ),
    }
    sums = "".join(f"{hashlib.sha256(x).hexdigest()}  {name}\n" for name, x in made.items())
    out = build.parent / "dist"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    for name, content in (made | {"SHA256SUMS": sums.encode()}).items():
        (out / name).write_bytes(content)
        print(out / name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())

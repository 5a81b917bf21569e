"""Uses a cluster through the package "hdfs". Arguments: WEB_URL FOLDER."""

import sys
import tempfile
from pathlib import Path

from hdfs import HdfsError, InsecureClient

from sample import DATA, NAMES, expect


def main(url: str, folder: str) -> None:
    client = InsecureClient(url, root=folder)

    def read(name: str, offset: int = 0, length: int | None = None) -> bytes:
        with client.read(name, offset=offset, length=length) as reader:
            return bytes(reader.read())

    client.write("data", DATA[:1000])
    with client.write("data", append=True) as writer:
        writer.write(DATA[1000:])
    expect("the file", read("data"), DATA)
    expect("a range", read("data", 2**20 - 1, 2), DATA[2**20 - 1 :][:2])
    expect("the summary", client.content("data")["length"], len(DATA))
    expect("the checksum", client.checksum("data")["algorithm"], "MD5-of-2048MD5-of-512CRC32C")

    try:
        client.write("data", DATA)
        raise AssertionError("a file was overwritten unasked")
    except HdfsError as error:
        expect("the refusal", error.exception, "FileAlreadyExistsException")
    expect("a missing file", client.status("none", strict=False), None)

    client.makedirs("names")
    for name in NAMES:
        client.write(name, name.encode())
        client.rename(name, f"names/{name}")
        expect(name, read(f"names/{name}"), name.encode())
    expect("the listing", sorted(client.list("names")), sorted(NAMES))

    client.set_permission("data", "600")
    client.set_acl("data", "user:ann:r--", clear=False)
    expect("the ACL", client.acl_status("data")["entries"], ["user:ann:r--", "group::---"])

    with tempfile.TemporaryDirectory() as local:
        Path(local, "up").mkdir()
        for number in range(8):
            Path(local, "up", str(number)).write_bytes(DATA[number:])
        client.upload("tree", f"{local}/up", n_threads=4)
        client.download("tree", f"{local}/down", n_threads=4)
        expect("the tree", [path.read_bytes() for path in sorted(Path(local, "down").iterdir())], [DATA[n:] for n in range(8)])
    expect("delete", [client.delete("tree", recursive=True), client.delete("tree")], [True, False])


if __name__ == "__main__":
    main(*sys.argv[1:])

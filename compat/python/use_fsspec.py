"""Uses a cluster through fsspec's WebHDFS. Arguments: WEB_URL FOLDER."""

import sys
from urllib.parse import urlsplit

import fsspec

from sample import DATA, NAMES, expect


def main(url: str, folder: str) -> None:
    address = urlsplit(url)
    fs = fsspec.filesystem("webhdfs", host=address.hostname, port=address.port)
    data = f"{folder}/data"

    # Each buffer that fills is an append of its own.
    with fs.open(data, "wb", block_size=2**19) as writer:
        for start in range(0, len(DATA), 300_000):
            writer.write(DATA[start : start + 300_000])
    expect("the file", fs.cat_file(data), DATA)
    expect("a range", fs.cat_file(data, 2**20 - 1, 2**20 + 1), DATA[2**20 - 1 :][:2])
    expect("the size", fs.info(data)["size"], len(DATA))
    expect("a missing file", fs.exists(f"{folder}/none"), False)

    fs.mkdir(f"{folder}/names")
    for name in NAMES:
        fs.pipe_file(f"{folder}/new", name.encode())
        fs.mv(f"{folder}/new", f"{folder}/names/{name}")
        expect(name, fs.cat_file(f"{folder}/names/{name}"), name.encode())
    expect("the listing", fs.ls(f"{folder}/names", detail=False), sorted(f"{folder}/names/{name}" for name in NAMES))
    expect("a glob", fs.glob(f"{folder}/*/k=*"), [f"{folder}/names/k=é"])

    fs.cp_file(data, f"{folder}/tree/copy")
    expect("a copy's checksum", fs.ukey(f"{folder}/tree/copy"), fs.ukey(data))
    fs.rm(f"{folder}/tree", recursive=True)
    expect("after rm", fs.exists(f"{folder}/tree"), False)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Uses a cluster through hdfs-native. Arguments: HDFS_URI FOLDER [KEY=VALUE]..."""

import sys

from hdfs_native import AclEntry, Client, WriteOptions

from sample import DATA, NAMES, expect


def main(uri: str, folder: str, *settings: str) -> None:
    client = Client(uri, dict(setting.split("=") for setting in settings))
    data = f"{folder}/data"

    def write(path: str, content: bytes) -> None:
        with client.create(path, WriteOptions(create_parent=True)) as writer:
            writer.write(content)

    write(data, DATA[:1000])
    with client.append(data) as writer:
        writer.write(DATA[1000:2000])
        writer.hsync()
        writer.write(DATA[2000:])
    expect("the file", client.read(data).read(), DATA)
    expect("a range", client.read(data).read_range(2**20 - 1, 2), DATA[2**20 - 1 :][:2])
    expect("the summary", client.get_content_summary(folder).length, len(DATA))

    try:
        write(data, b"")
        raise AssertionError("a file was overwritten unasked")
    except FileExistsError:
        pass

    client.mkdirs(f"{folder}/names")
    for name in NAMES:
        write(f"{folder}/new", name.encode())
        client.rename(f"{folder}/new", f"{folder}/names/{name}")
        expect(name, client.read(f"{folder}/names/{name}").read(), name.encode())
    listing = sorted(status.path for status in client.list_status(f"{folder}/names"))
    expect("the listing", listing, sorted(f"{folder}/names/{name}" for name in NAMES))

    client.modify_acl_entries(data, [AclEntry("user", "access", "r--", "ann")])
    expect("the ACL", [entry.name for entry in client.get_acl_status(data).entries], ["ann", None])
    write(f"{folder}/tree/empty", b"")
    expect("delete", client.delete(f"{folder}/tree", recursive=True), True)


if __name__ == "__main__":
    main(*sys.argv[1:])

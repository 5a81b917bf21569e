"""Drives Hadoop's and Hive's own classes for use_formats.py. plainformats_test.go judges what they report."""

import json
from pathlib import Path
from typing import Any

from pyspark import SparkContext

IO = "org.apache.hadoop.io."
INPUT = "org.apache.hadoop.mapreduce.lib.input."
WRITABLES: dict[str, list[object]] = {
    "Text": ["é\t"], "BytesWritable": [b"\x00\xff"], "BooleanWritable": [True], "NullWritable": [], "ByteWritable": [-128], "ShortWritable": [-300],
    "IntWritable": [-70000], "LongWritable": [-(2**40)], "FloatWritable": [0.1], "DoubleWritable": [1e10], "VIntWritable": [-113], "VLongWritable": [2**40],
}  # fmt: skip


def text_readings(context: SparkContext, path: str) -> dict[str, object]:
    """What each input format makes of one file."""

    def read(name: str, key: str, **conf: str) -> Any:
        return context.newAPIHadoopFile(path, INPUT + name, IO + key, IO + "Text", conf=conf)

    in_twos = read("NLineInputFormat", "LongWritable", **{"mapreduce.input.lineinputformat.linespermap": "2"}).glom().collect()
    return {
        "offsets": [f"{key} {value}" for key, value in read("TextInputFormat", "LongWritable").collect()],
        "pairs": [f"{key}={value}" for key, value in read("KeyValueTextInputFormat", "Text").collect()],
        "twos": ["".join(f"{line}\n" for _, line in lines) for lines in in_twos],
        "fixed": [record.hex() for record in context.binaryRecords(path, 4).collect()],
        "whole": [content.hex() for _, content in context.binaryFiles(path).collect()],
    }


def writables(context: SparkContext, folder: str) -> dict[str, object]:
    """Writes a record of each Writable, and reads those that Howdah wrote."""
    jvm: Any = context._jvm
    hadoop = jvm.org.apache.hadoop
    conf = hadoop.conf.Configuration()
    files, read = hadoop.fs.FileSystem.getLocal(conf), dict[str, object]()
    for name, arguments in WRITABLES.items():
        kind = getattr(hadoop.io, name)
        value = kind(*arguments) if arguments else kind.get()
        writer = hadoop.io.SequenceFile.createWriter(files, conf, hadoop.fs.Path(f"{folder}/hadoop-{name}"), value.getClass(), value.getClass())
        writer.append(value, value)
        writer.close()
        for ours in Path(folder).glob(f"howdah-{name}/part-*"):
            reader = hadoop.io.SequenceFile.Reader(files, hadoop.fs.Path(str(ours)), conf)
            key, found = (kind(), kind()) if arguments else (value, value)
            read[name] = [str(reader.next(key, found) and value.equals(key) and value.equals(found)), found.toString()]
            reader.close()
    return read


def hive_rows(context: SparkContext, path: str) -> dict[str, object]:
    """Hive's reading of each line, as JSON, and the line that it writes for that row."""
    jvm: Any = context._jvm
    hive, properties = jvm.org.apache.hadoop.hive.serde2, jvm.java.util.Properties()
    table = {
        "columns": "n,s,d,p,t,m",
        "columns.types": "int:string:date:decimal(9,2):timestamp:map<string,struct<a:double,z:array<boolean>>>",
        "field.delim": ",",
        "escape.delim": "\\",
    }
    for key, value in table.items():
        properties.setProperty(key, value)
    serde = hive.lazy.LazySimpleSerDe()
    serde.initialize(jvm.org.apache.hadoop.conf.Configuration(), properties)
    rows, lines = [], []
    for line in Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n"):
        row = serde.deserialize(jvm.org.apache.hadoop.io.Text(line))
        rows.append(hive.SerDeUtils.getJSONString(row, serde.getObjectInspector()))
        lines.append(serde.serialize(row, serde.getObjectInspector()).toString() + "\n")
    return {"rows": rows, "lines": lines}


def report(context: SparkContext, folder: str) -> None:
    pairs = context.parallelize([("kéy", "a\tb"), ("", "cc"), ("k", "")], 1)
    pairs.saveAsNewAPIHadoopFile(f"{folder}/hadoop-text", "org.apache.hadoop.mapreduce.lib.output.TextOutputFormat", IO + "Text", IO + "Text")
    found = {name: text_readings(context, f"{folder}/{name}") for name in ["hadoop-text", "howdah-text", "line-ends"]}
    found |= {"writables": writables(context, folder), "hive": hive_rows(context, f"{folder}/hive")}
    Path(folder, "report.json").write_text(json.dumps(found))

"""The Java classes that streaming jobs commonly name."""

TEXT_INPUT = "org.apache.hadoop.mapred.TextInputFormat"
KEY_VALUE_INPUT = "org.apache.hadoop.mapred.KeyValueTextInputFormat"
N_LINE_INPUT = "org.apache.hadoop.mapred.lib.NLineInputFormat"
TEXT_OUTPUT = "org.apache.hadoop.mapred.TextOutputFormat"
IDENTITY_MAPPER = "org.apache.hadoop.mapred.lib.IdentityMapper"
IDENTITY_REDUCER = "org.apache.hadoop.mapred.lib.IdentityReducer"
HASH_PARTITIONER = "org.apache.hadoop.mapred.lib.HashPartitioner"
KEY_FIELD_PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
KEY_FIELD_COMPARATORS = (
    "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator",
    "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
)
DEFAULT_CODEC = "org.apache.hadoop.io.compress.DefaultCodec"
CODEC_SUFFIXES = {
    DEFAULT_CODEC: ".deflate",
    "org.apache.hadoop.io.compress.DeflateCodec": ".deflate",
    "org.apache.hadoop.io.compress.GzipCodec": ".gz",
    "org.apache.hadoop.io.compress.BZip2Codec": ".bz2",
    "org.apache.hadoop.io.compress.SnappyCodec": ".snappy",
    "org.apache.hadoop.io.compress.Lz4Codec": ".lz4",
    "org.apache.hadoop.io.compress.ZStandardCodec": ".zst",
}

_BY_SHORT_NAME = {
    name.rpartition(".")[2]: name
    for name in (TEXT_INPUT, KEY_VALUE_INPUT, N_LINE_INPUT, HASH_PARTITIONER, KEY_FIELD_PARTITIONER)
}


def full_name(name: str | None) -> str | None:
    """Hadoop wants most input formats and partitioners spelled out."""
    return name and _BY_SHORT_NAME.get(name, name)

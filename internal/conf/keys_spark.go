package conf

// Settings of what "howdah env" does for Spark.
var (
	SparkTuning       = boolean("howdah.spark.tuning", "true", "Whether a Spark submit to YARN gets Howdah's defaults, and is spared uploading its jars.")
	SparkInPlace      = boolean("howdah.spark.in-place", "false", `Whether workers see Spark's folder and the user's cache where the client does. "howdah up" sets it.`)
	SparkClassArchive = boolean("howdah.spark.class-archive", "true", "Whether Spark's JVMs then share an archive of their classes.")
)

package conf

import "time"

// Settings of Java MapReduce.
var (
	ShuffleAddress = text("howdah.mapreduce.shuffle.address", "127.0.0.1:13562", "Where a worker serves map output to Java reducers.")
	ShuffleTLS     = boolean("mapreduce.shuffle.ssl.enabled", "false", "Has Java reducers fetch map output over TLS, and workers refuse anything else. A cluster that is founded with encrypted blocks has it on.")
	JobHosts       = list("howdah.mapreduce.master.hosts", "", "The addresses and ranges, of workers and clients, from which a Java job's master takes calls. Empty is all.")
	HistoryAddress = text("mapreduce.jobhistory.address", "127.0.0.1:10020", "Where a master answers for Java jobs that have ended.")
	StagingDir     = text("yarn.app.mapreduce.am.staging-dir", "/tmp/hadoop-yarn/staging", "The HDFS folder through which Java jobs are submitted.")
	HistoryDir     = text("mapreduce.jobhistory.intermediate-done-dir", "", "The HDFS folder in which Java jobs leave their history. Empty is history/done_intermediate in the staging folder.")
	HistoryMaxAge  = duration("mapreduce.jobhistory.max-age-ms", "7d", time.Millisecond, "How long a Java job's history is kept.")
	HistorySweep   = duration("mapreduce.jobhistory.cleaner.interval-ms", "1h", time.Millisecond, "How often history that is too old is deleted. 0 keeps it all.")
	FrameworkPath  = text("mapreduce.application.framework.path", "", `The archive of Hadoop's jars that containers unpack. A cluster's settings name the one that "howdah install-jars" publishes.`)
)

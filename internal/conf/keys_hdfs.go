package conf

import "time"

// Settings that HDFS clients and servers share.
var (
	DefaultFS               = text("fs.defaultFS", "file:///", "The file system of paths that name none.")
	BlockSize               = size("dfs.blocksize", "128m", "Block size of new files.")
	Replication             = integer("dfs.replication", "3", "Replicas of each block of a new file.")
	BytesPerChecksum        = integer("dfs.bytes-per-checksum", "512", "Bytes under one checksum in new files.")
	TrashInterval           = duration("fs.trash.interval", "1440", time.Minute, "How long the trash keeps a checkpoint, in minutes. 0 turns the trash off.")
	TrashCheckpointInterval = duration("fs.trash.checkpoint.interval", "60", time.Minute, "How often a master makes checkpoints of the trash and deletes expired ones, in minutes. 0 is fs.trash.interval.")
	HeartbeatInterval       = duration("dfs.heartbeat.interval", "3s", time.Second, "How often a worker reports to the NameNode. After three missed reports it is avoided.")
)

package conf

// The settings of "howdah archive".
var (
	ArchivePartSize  = size("har.partfile.size", "2g", "About the most that one part of an archive holds. A task writes each.")
	ArchiveBlockSize = size("har.block.size", "512m", "The block size of an archive's files.")
)

// Package compactpb holds the call that swaps small files for a large one.
package compactpb

const (
	// ReplaceFilesMethod is a call that Howdah adds to ClientProtocol.
	ReplaceFilesMethod = "replaceFiles"
	// MaxReplaced bounds the old files of one call, for which all other changes wait.
	MaxReplaced = 2000
	// ChangedException says that a file is not as it was pinned.
	ChangedException = "java.util.ConcurrentModificationException"
)

// Package hdfspb holds the messages and names of Hadoop's HDFS protocols.
package hdfspb

// ClientProtocol is the name under which ClientNamenodeProtocol is called.
const ClientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// OpenMethod is a call that Howdah adds to ClientProtocol. It is getLocatedFileInfo
// for a reader: sure to check the right to read, and without what reading does not need.
const OpenMethod = "open"

// ClientDatanodeProtocol is the name under which ClientDatanodeProtocolService is called.
const ClientDatanodeProtocol = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"

// BlockTokenKind is the kind of a token whose identifier is a BlockTokenSecret.
const BlockTokenKind = "HDFS_BLOCK_TOKEN"

// The exception classes that HDFS clients tell apart.
const (
	FileNotFoundException            = "java.io.FileNotFoundException"
	FileAlreadyExistsException       = "org.apache.hadoop.fs.FileAlreadyExistsException"
	InvalidPathException             = "org.apache.hadoop.fs.InvalidPathException"
	ParentNotDirectoryException      = "org.apache.hadoop.fs.ParentNotDirectoryException"
	PathIsNotDirectoryException      = "org.apache.hadoop.fs.PathIsNotDirectoryException"
	PathIsNotEmptyDirectoryException = "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException"
	HadoopIllegalArgumentException   = "org.apache.hadoop.HadoopIllegalArgumentException"

	AclException                   = hdfsProtocol + "AclException"
	AlreadyBeingCreatedException   = hdfsProtocol + "AlreadyBeingCreatedException"
	DSQuotaExceededException       = hdfsProtocol + "DSQuotaExceededException"
	NSQuotaExceededException       = hdfsProtocol + "NSQuotaExceededException"
	PathComponentTooLongException  = hdfsProtocol + "FSLimitException$PathComponentTooLongException"
	RecoveryInProgressException    = hdfsProtocol + "RecoveryInProgressException"
	SnapshotAccessControlException = hdfsProtocol + "SnapshotAccessControlException"
	SnapshotException              = hdfsProtocol + "SnapshotException"
	XAttrNotFoundException         = hdfsProtocol + "XAttrNotFoundException"

	LeaseExpiredException     = hdfsServer + "namenode.LeaseExpiredException"
	NotReplicatedYetException = hdfsServer + "namenode.NotReplicatedYetException"
	SafeModeException         = hdfsServer + "namenode.SafeModeException"
	ReplicaNotFoundException  = hdfsServer + "datanode.ReplicaNotFoundException"

	hdfsProtocol = "org.apache.hadoop.hdfs.protocol."
	hdfsServer   = "org.apache.hadoop.hdfs.server."
)

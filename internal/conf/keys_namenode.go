package conf

import "time"

// Settings of the NameNode.
var (
	Permissions    = boolean("dfs.permissions.enabled", "true", "Whether permissions are checked. If not, every caller is a superuser.")
	Supergroup     = text("dfs.permissions.superusergroup", "supergroup", "The group whose members are superusers, beside the cluster's own user.")
	StaticGroups   = text("hadoop.user.group.static.mapping.overrides", "", "Groups that are not asked of the OS, as alice=staff,ops;bob=staff.")
	MinBlockSize   = size("dfs.namenode.fs-limits.min-block-size", "1m", "The smallest block size that a file may have.")
	ListingLimit   = integer("dfs.ls.limit", "1000", "Entries in one page of a listing.")
	AccessTimeStep = duration("dfs.namenode.accesstime.precision", "1h", time.Millisecond, "How old a file's access time must be for a read to renew it. 0 never does.")

	LeaseSoftLimit = duration("howdah.lease.soft-limit", "1m", time.Millisecond, "How long a writer may be silent before another can take its file.")
	LeaseHardLimit = duration("dfs.namenode.lease-hard-limit-sec", "20m", time.Second, "How long a writer may be silent before its files are closed for it.")

	RecheckInterval     = duration("dfs.namenode.heartbeat.recheck-interval", "5m", time.Millisecond, "A worker is dead, and its blocks are copied, after twice this plus ten heartbeats.")
	BlockReportInterval = duration("dfs.blockreport.intervalMsec", "6h", time.Millisecond, "How often each worker's replicas are compared with the NameNode's record.")
	MetadataReserve     = size("dfs.namenode.resource.du.reserved", "100m", "With less free space on its own disk, the NameNode is in safe mode.")

	UndeleteRetention = duration("howdah.undelete.retention", "1d", time.Second, "How long deleted files can be restored, unless their space is needed.")
	AuditLog          = boolean("howdah.audit.enabled", "true", "Whether the NameNode logs who did what to which path.")
)

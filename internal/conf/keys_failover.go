package conf

import "time"

// Settings of a cluster with several masters.
var (
	MasterName      = text("dfs.ha.namenode.id", "", "Which of the nameservice's NameNodes a master is. Set it on that master alone.")
	ElectionTimeout = duration("howdah.master.election.timeout", "1s", time.Millisecond, "How long the leading master may be silent before another takes over. One whose process dies is replaced at once.")
)
